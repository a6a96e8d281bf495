#pragma once

#include <atomic>
#include <cstdint>

namespace laneway::postgres {

/// No number is used twice, so a permit for one lapses with it. Zero is for none.
struct PoolId {
  std::uint64_t number = 0;
  std::uint32_t index = 0;

  friend bool operator==(const PoolId&, const PoolId&) = default;
};

/// Counts the idle slots of one path that the worker has lent to the backends with a permit.
///
/// A backend takes and puts only under its desk's lock, as it enters and leaves `Stage::borrowing`.
/// So once the worker has closed a pool and then locked each desk, it has seen every borrower.
class alignas(64) Pool {
 public:
  bool take(std::uint64_t number) {
    for (std::uint64_t word = word_; word >> count_bits == number && word % count_end > 0;) {
      if (word_.compare_exchange_weak(word, word - 1)) return true;
    }
    return false;
  }
  void put(std::uint64_t number) {
    for (std::uint64_t word = word_; word >> count_bits == number;) {
      if (word_.compare_exchange_weak(word, word + 1)) return;
    }
  }

  /// It starts empty.
  void open(std::uint64_t number) { word_ = number << count_bits; }
  void close() { word_ = 0; }

 private:
  /// PostgreSQL has fewer than 2^18 backends.
  static constexpr unsigned count_bits = 20;
  static constexpr std::uint64_t count_end = std::uint64_t{1} << count_bits;

  std::atomic<std::uint64_t> word_ = 0;
};

}  // namespace laneway::postgres

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "laneway/detail/base/platform.h"

namespace laneway::detail {

/// Bytes that any thread may append to without waiting for another, and that one thread at a time
/// takes away.
class DoubleBuffer {
 public:
  /// The pages are not touched until they are used.
  explicit DoubleBuffer(std::size_t half_size)
      : half_size_(half_size), bytes_(new char[2 * half_size]) {}

  /// Has `fill(char*)` write `size` bytes. Returns false if there is no room for them.
  template <class Fill>
  bool append(std::size_t size, Fill fill) noexcept {
    std::uint64_t place = next_.load(std::memory_order_relaxed);
    do {
      if (size > half_size_ - (place >> 1U)) return false;
    } while (!next_.compare_exchange_weak(place, place + (size << 1U), std::memory_order_acquire,
                                          std::memory_order_relaxed));
    fill(start_of(place & 1U) + (place >> 1U));
    filled_[place & 1U].fetch_add(size, std::memory_order_release);
    return true;
  }

  /// All that was appended since the last call. It is valid until the next.
  std::string_view take() {
    const std::uint64_t half = next_.load(std::memory_order_relaxed) & 1U;
    const std::uint64_t size = next_.exchange(half ^ 1U, std::memory_order_release) >> 1U;
    for (int attempts = 0; filled_[half].load(std::memory_order_acquire) != size; ++attempts) {
      platform::back_off(attempts);
    }
    filled_[half].store(0, std::memory_order_relaxed);
    return {start_of(half), size};
  }

 private:
  char* start_of(std::uint64_t half) { return bytes_.get() + half * half_size_; }

  const std::size_t half_size_;
  const std::unique_ptr<char[]> bytes_;
  /// Twice the bytes that are spoken for, plus the half in use. `take` releases to `append` that
  /// it has finished with that half.
  std::atomic<std::uint64_t> next_ = 0;
  /// For each half. `append` releases its bytes to `take`.
  std::array<std::atomic<std::uint64_t>, 2> filled_{};
};

}  // namespace laneway::detail

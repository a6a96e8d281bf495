#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "laneway/detail/base/platform.h"
#include "laneway/rejection.h"

namespace laneway::detail {

/// The `Rejection` of one refused `Slot`. Inside the slot it would spread a handler's stack over
/// several more cache lines, refused or not. Slots outlive schedulers, so these are the process's.
class alignas(64) Refusal : public Rejection {
 public:
  /// It allocates only once the host has held `table_size` at a time.
  static Refusal& take(const Rejection& rejection) {
    Refusal* refusal = find_vacant();
    if (refusal == nullptr) (refusal = new Refusal)->is_on_heap_ = true;
    static_cast<Rejection&>(*refusal) = rejection;
    return *refusal;
  }

  void give_back() noexcept {
    is_on_heap_ ? delete this : is_taken_.store(false, std::memory_order_release);
  }

 private:
  static constexpr std::uint32_t table_size = 4096;

  // Each processor keeps to one for as long as that is vacant whenever it looks.
  static Refusal* find_vacant() noexcept {
    // Both are hints, and publish nothing.
    struct alignas(64) Cursor {
      std::atomic<std::uint32_t> steps;
      std::atomic<bool> found_none;
    };
    constexpr std::uint32_t cursor_count = 64;
    static constinit std::array<Cursor, cursor_count> cursors{};
    static constinit std::array<Refusal, table_size> table{};

    const std::uint32_t cpu = platform::current_cpu() % cursor_count;
    Cursor& cursor = cursors[cpu];
    std::uint32_t steps = cursor.steps.load(std::memory_order_relaxed);
    // Searching a full table again and again would slow a flood.
    std::uint32_t tries = cursor.found_none.load(std::memory_order_relaxed) ? 1 : table_size;
    Refusal* found = nullptr;
    for (; tries > 0; --tries, ++steps) {
      Refusal& next = table[(cpu * (table_size / cursor_count) + steps) % table_size];
      if (!next.is_taken_.load(std::memory_order_relaxed) &&
          !next.is_taken_.exchange(true, std::memory_order_acquire)) {
        found = &next;
        break;
      }
    }
    cursor.steps.store(steps, std::memory_order_relaxed);
    cursor.found_none.store(found == nullptr, std::memory_order_relaxed);
    return found;
  }

  /// `give_back` publishes the last holder's reads to `find_vacant`.
  std::atomic<bool> is_taken_{false};
  bool is_on_heap_ = false;
};

}  // namespace laneway::detail

#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "laneway/detail/base/atomic.h"
#include "laneway/detail/limits/demand.h"

// How a limit's room is shared out without the lock. While a limit is open,
//
//   its pool + the credit in its accounts + what runs under it = its size.
namespace laneway::detail {

/// Room, in whole numbers, so that passing it around loses nothing.
struct Credit {
  Credit& operator+=(const Credit& more) noexcept {
    slots += more.slots;
    memory += more.memory;
    cost += more.cost;
    return *this;
  }

  Credit& operator-=(const Credit& less) noexcept {
    slots -= less.slots;
    memory -= less.memory;
    cost -= less.cost;
    return *this;
  }

  [[nodiscard]] bool is_overdrawn() const noexcept { return signs() < 0; }
  /// Negative if any of the three is.
  [[nodiscard]] std::int64_t signs() const noexcept { return slots | memory | cost; }

  std::int64_t slots = 0;
  std::int64_t memory = 0;
  std::int64_t cost = 0;
};

/// Turns demands into credit. Costs are rounded up to grains, so credit never admits too much.
class CostScale {
 public:
  static constexpr double most_grains = 0x1p50;

  CostScale() = default;
  explicit CostScale(double largest_budget) noexcept
      : per_cost_(0x1p44 / std::clamp(largest_budget, 1e-200, 1e290)) {}

  [[nodiscard]] double grains(double cost) const noexcept { return cost * per_cost_; }

  [[nodiscard]] Credit credit_for(const Demand& demand) const noexcept {
    Credit credit{demand.slots, demand.memory};
    if (demand.cost != 0) [[unlikely]] {
      credit.cost = static_cast<std::int64_t>(std::min(grains(demand.cost), most_grains)) + 1;
    }
    return credit;
  }

 private:
  double per_cost_ = 1;
};

/// The room of one limit that nobody holds. Thread-safe, but for `open` and `shut`, which need
/// every account to be still.
class alignas(64) Pool {
 public:
  /// Makes up what `balance` is overdrawn by, as far as it can. Returns whether it could.
  bool cover(Credit& balance) noexcept {
    return take(slots_, balance.slots) && take(memory_, balance.memory) &&
           take(cost_, balance.cost);
  }

  /// Whether it could, going by a look that writes nothing.
  [[nodiscard]] bool may_cover(const Credit& balance) const noexcept {
    const auto has = [](const Atomic<std::int64_t>& free, std::int64_t held) {
      return held >= 0 || free.load(std::memory_order_relaxed) >= -held;
    };
    return has(slots_, balance.slots) && has(memory_, balance.memory) && has(cost_, balance.cost);
  }

  void take_back(Credit& balance) noexcept {
    if (balance.cost != 0) cost_.fetch_add(balance.cost, std::memory_order_release);
    if (balance.memory != 0) memory_.fetch_add(balance.memory, std::memory_order_release);
    if (balance.slots != 0) slots_.fetch_add(balance.slots, std::memory_order_release);
    balance = {};
  }

  void open(const Credit& free) noexcept {
    cost_.store(free.cost, std::memory_order_release);
    memory_.store(free.memory, std::memory_order_release);
    slots_.store(free.slots, std::memory_order_release);
  }

  /// Every query needs a slot, and asks for that first. Returns how many there were.
  std::int64_t shut() noexcept { return slots_.exchange(0, std::memory_order_acquire); }

  /// After a shortage, accounts keep no credit for a while, so that idle credit on one processor
  /// does not cause another. Queries then share this cache line, but still no lock.
  void be_thrifty() noexcept { thrift_.store(thrifty_admissions, std::memory_order_relaxed); }

  /// Counts an admission that has drawn on the pool, and says if its account may keep the credit.
  bool lets_keep() noexcept {
    const std::int32_t left = thrift_.load(std::memory_order_relaxed);
    if (left > 0) thrift_.store(left - 1, std::memory_order_relaxed);
    return left == 0;
  }

  /// While the limit is shut with every slot in use, queries that cannot wait are refused by this.
  [[nodiscard]] std::optional<Fullness> notice() const noexcept {
    const std::uint64_t notice = notice_.load(std::memory_order_acquire);
    if (notice == 0) return std::nullopt;
    return Fullness{Resource::slots, static_cast<std::int64_t>(notice >> 32U),
                    static_cast<std::int64_t>(notice & 0xffffffffU)};
  }

  void post_notice(const Fullness& slots) noexcept {
    if (slots.used >> 32U != 0) return;
    notice_.store(
        static_cast<std::uint64_t>(slots.used) << 32U | static_cast<std::uint64_t>(slots.capacity),
        std::memory_order_release);
  }

  void withdraw_notice() noexcept {
    // The fence keeps the notice from outlasting the release that made it untrue.
    if (notice_.load(std::memory_order_relaxed) != 0) notice_.store(0);
  }

 private:
  static constexpr std::int32_t thrifty_admissions = 4096;

  static bool take(Atomic<std::int64_t>& free, std::int64_t& balance) noexcept {
    if (balance >= 0) return true;
    std::int64_t seen = free.load(std::memory_order_relaxed);
    while (seen >= -balance) {
      if (free.compare_exchange_strong(seen, seen + balance, std::memory_order_acquire)) {
        balance = 0;
        return true;
      }
    }
    return false;
  }

  // `take_back` and `open` publish the work of the queries that had this room to `cover`.
  Atomic<std::int64_t> slots_{0};
  Atomic<std::int64_t> memory_{0};
  Atomic<std::int64_t> cost_{0};
  /// Lost counts do no harm; publishes nothing.
  Atomic<std::int32_t> thrift_{0};
  /// Slots in use above the limit's size, or zero. Written under the lock; publishes nothing.
  Atomic<std::uint64_t> notice_{0};
};

class Shard;
struct Node;

/// One shard's credit at one limit. Guarded by that shard.
struct alignas(64) Account {
  Account(Pool& from, const Node& at, Shard& in) noexcept : pool(from), node(at), shard(in) {}

  /// Returns whether it is no longer overdrawn.
  bool top_up() noexcept {
    if (!balance.is_overdrawn()) return true;
    if (!pool.cover(balance)) return false;
    keeps = pool.lets_keep();
    return true;
  }

  void return_unless_kept() noexcept {
    if (!keeps && balance.slots != 0) pool.take_back(balance);
  }

  Pool& pool;
  const Node& node;
  Shard& shard;
  Credit balance{};
  bool keeps = false;
  /// A copy of the node's.
  bool rejects = false;
};

}  // namespace laneway::detail

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "laneway/detail/shards/shard.h"

namespace laneway::detail {

/// A shard that may be held.
using ShardLock = std::unique_lock<Shard>;

/// A shard for each processor.
class Shards {
 public:
  Shards(Core& core, bool use_membarrier)
      : is_tuned_(use_membarrier && platform::register_for_restarts()),
        rows_(platform::cpu_count()) {
    for (SeatRow& row : rows_) {
      all_.emplace_back(std::make_unique<Shard>(core, row))->is_tuned = is_tuned_;
    }
  }

  [[nodiscard]] auto begin() const noexcept { return all_.begin(); }
  [[nodiscard]] auto end() const noexcept { return all_.end(); }

  [[nodiscard]] bool is_tuned() const noexcept { return is_tuned_; }
  [[nodiscard]] std::vector<SeatRow>& rows() noexcept { return rows_; }

  [[nodiscard]] std::size_t index_here() const noexcept {
    const std::size_t cpu = platform::current_cpu();
    if (cpu < all_.size()) [[likely]]
      return cpu;
    return cpu % all_.size();
  }

  /// Or the next processor's, since a thread that has been preempted can keep this one's for long.
  [[nodiscard]] ShardLock try_here() const noexcept {
    const std::size_t here = index_here();
    if (ShardLock lock = try_hold(*all_[here])) [[likely]]
      return lock;
    return try_hold(*all_[(here + 1) % all_.size()]);
  }

  static ShardLock try_hold(Shard& shard) noexcept {
    if (!shard.try_lock_briefly()) [[unlikely]]
      return {};
    return {shard, std::adopt_lock};
  }

 private:
  const bool is_tuned_;
  std::vector<SeatRow> rows_;
  std::vector<std::unique_ptr<Shard>> all_;
};

/// Holds some shards at once. Only under the scheduler's lock.
class HeldShards {
 public:
  HeldShards() = default;
  explicit HeldShards(const Shards& shards) {
    for (const std::unique_ptr<Shard>& shard : shards) hold(*shard);
  }
  HeldShards(const HeldShards&) = delete;
  HeldShards& operator=(const HeldShards&) = delete;
  ~HeldShards() {
    for (Shard* shard : held_) shard->unlock();
  }

  void hold(Shard& shard) { held_.emplace_back(&shard)->lock(); }

  [[nodiscard]] auto begin() const noexcept { return held_.begin(); }
  [[nodiscard]] auto end() const noexcept { return held_.end(); }

  /// Recalls the seats that `is_wanted`, with one restart for them all. Each that a query has is
  /// left running on its route, and the others are refunded.
  template <class IsWanted>
  void recall_seats(IsWanted is_wanted) {
    bool needs_restart = false;
    for (Shard* shard : held_) {
      shard->for_each_offered([&](Ticket& ticket) {
        if (!is_wanted(ticket)) return;
        needs_restart |= ticket.seat->tuned_offer.load(std::memory_order_relaxed) != 0;
        ticket.seat->end_offer();
      });
    }
    const bool can_restart = !needs_restart || platform::restart_all();
    for (Shard* shard : held_) {
      shard->is_tuned &= can_restart;
      shard->for_each_offered([&](Ticket& ticket) {
        if (!is_wanted(ticket) || Shard::take_back(ticket)) return;
        shard->refund(ticket, *ticket.route.load(std::memory_order_relaxed));
        shard->recycle(ticket);
      });
    }
  }

 private:
  absl::InlinedVector<Shard*, 64> held_;
};

}  // namespace laneway::detail

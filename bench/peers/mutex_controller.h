#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "laneway/query.h"
#include "laneway/snapshot.h"

namespace laneway::bench {

/// The admission control that an engine would write for itself: one mutex around the counters of a
/// total, a low lane and a tree of groups, a map of users, a set of running ids, and histograms.
///
/// A warm query allocates nothing, and reads the clock and hashes its id outside the lock. It does
/// less than Laneway: waiters have no order, there is one pair of histograms, idle users are never
/// forgotten, and ids are not copied, so they must be unique and outlive their permits.
class alignas(64) MutexController {
 public:
  static constexpr const char* label = "one mutex and hash maps";

  struct Counter {
    Counter* parent = nullptr;
    std::int64_t free_slots = std::numeric_limits<std::int64_t>::max();
    std::int64_t free_memory = std::numeric_limits<std::int64_t>::max();
    std::uint64_t admitted = 0;
  };

  /// Stays on its handler's stack, where the set of ids points to it.
  class Running {
   public:
    Running(MutexController& controller, const Query& query)
        : controller_(controller),
          id_(query.id.data(), query.id.size()),
          id_hash_(absl::Hash<absl::string_view>()(id_)),
          memory_(query.memory.count()),
          is_low_(query.priority < 0) {
      controller_.admit(*this, query);
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() {
      if (group_ != nullptr) controller_.release(*this);
    }

    explicit operator bool() const { return group_ != nullptr; }

   private:
    friend MutexController;

    MutexController& controller_;
    absl::string_view id_;
    std::size_t id_hash_;
    std::int64_t memory_;
    bool is_low_;
    Counter* group_ = nullptr;
    TimePoint started_ = std::chrono::steady_clock::now();
  };

  // Set-up, before any query. Every group descends from the total, which has no parent.

  Counter* add_counter(const Counter& counter) { return &counters_.emplace_back(counter); }
  void limit_low_lane(std::int64_t slots) { low_lane_.free_slots = slots; }
  void send_source(std::string source, Counter* group) { source_ = {std::move(source), group}; }
  void send_user(const std::string& user, Counter* group) { users_[user] = group; }
  /// Any other user gets a copy of `model`.
  void make_user_groups(const Counter& model) { user_model_ = model; }

  Running acquire(const Query& query) { return {*this, query}; }

 private:
  struct HashOfId {
    std::size_t operator()(const Running* query) const { return query->id_hash_; }
  };
  struct SameId {
    bool operator()(const Running* a, const Running* b) const { return a == b || a->id_ == b->id_; }
  };

  /// Null if no group takes it.
  Counter* group_of(const Query& query) {
    if (query.source == source_.first) return source_.second;
    const absl::string_view user(query.user.data(), query.user.size());
    if (const auto found = users_.find(user); found != users_.end()) return found->second;
    return user_model_.parent != nullptr ? users_[user] = add_counter(user_model_) : nullptr;
  }

  template <class Visit>
  void for_path(const Running& query, Visit visit) {
    if (query.is_low_) visit(low_lane_);
    for (Counter* group = query.group_; group != nullptr; group = group->parent) visit(*group);
  }

  bool has_room(const Running& query) {
    bool fits = true;
    for_path(query, [&](const Counter& counter) {
      fits &= counter.free_slots > 0 && counter.free_memory >= query.memory_;
    });
    return fits;
  }

  void admit(Running& query, const Query& described) {
    std::unique_lock lock(mutex_);
    query.group_ = group_of(described);
    if (query.group_ == nullptr) return;
    const TimePoint arrived = query.started_;
    if (!has_room(query)) {
      ++waiting_;
      freed_.wait(lock, [&] { return has_room(query); });
      --waiting_;
      query.started_ = std::chrono::steady_clock::now();
    }
    for_path(query, [&](Counter& counter) {
      --counter.free_slots;
      counter.free_memory -= query.memory_;
      ++counter.admitted;
    });
    ids_.insert(&query);
    timings_.wait.record(query.started_ - arrived);
  }

  void release(Running& query) {
    const Duration ran = std::chrono::steady_clock::now() - query.started_;
    const std::lock_guard lock(mutex_);
    for_path(query, [&](Counter& counter) {
      ++counter.free_slots;
      counter.free_memory += query.memory_;
    });
    ids_.erase(&query);
    timings_.run.record(ran);
    if (waiting_ > 0) freed_.notify_all();
  }

  std::mutex mutex_;
  int waiting_ = 0;
  Counter low_lane_;
  absl::flat_hash_set<Running*, HashOfId, SameId> ids_;
  absl::flat_hash_map<std::string, Counter*> users_;
  std::pair<std::string, Counter*> source_;
  Counter user_model_;
  Timings timings_;
  std::deque<Counter> counters_;
  std::condition_variable freed_;
};

}  // namespace laneway::bench

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "laneway/detail/scheduler/admit.h"
#include "laneway/detail/scheduler/saving.h"
#include "laneway/listing.h"

// The queries that wait and run, and the learned shapes, copied a few at a time and sorted outside
// the lock.
namespace laneway::detail {

/// Takes the items that are made under the lock, and their text, in memory that it has ready.
/// Allocating there could have the allocator tidy its heap, which takes milliseconds after a long
/// listing has been freed.
template <class Item>
class Batch {
 public:
  Batch() {
    items_.reserve(2 * Transaction::pieces_in_a_breath);
    text_.reserve(256 * items_.capacity());
  }

  Item& add(const Path& path, const Demand& demand, const Ticket* ticket) {
    static const Label unnamed;
    const Label& label = ticket != nullptr ? ticket->label : unnamed;
    auto& [item, sizes] = items_.emplace_back();
    const Texts texts{label.id(), label.user(), path.lane_name(), path.group.name};
    for (std::size_t field = 0; field < texts.size(); ++field) {
      text_ += texts[field];
      sizes[field] = texts[field].size();
    }
    item.slots = static_cast<int>(demand.slots);
    item.memory = Bytes(demand.memory);
    return item;
  }

  /// Call outside the lock.
  void move_to(std::vector<Item>& list) {
    std::size_t at = 0;
    for (auto& [item, sizes] : items_) {
      const std::array fields{&item.id, &item.user, &item.lane, &item.group};
      for (std::size_t field = 0; field < fields.size(); at += sizes[field++]) {
        fields[field]->assign(text_, at, sizes[field]);
      }
      list.push_back(std::move(item));
    }
    items_.clear();
    text_.clear();
  }

 private:
  using Texts = std::array<std::string_view, 4>;

  std::vector<std::pair<Item, std::array<std::size_t, 4>>> items_;
  std::string text_;
};

struct ListedWaiter : WaitingQuery {
  friend bool operator<(const ListedWaiter& a, const ListedWaiter& b) { return a.key < b.key; }

  Ordering::Key key;
  /// Set if it has a forecast.
  std::optional<Seconds> work;
  std::optional<Pace> pace;
};

inline void list_waiter(Transaction& txn, const Queued& waiter, Ordering::Key key,
                        Batch<ListedWaiter>& batch) {
  ListedWaiter& listed = batch.add(*waiter.path, waiter.demand, waiter.ticket);
  listed.key = std::move(key);
  listed.priority = waiter.priority;
  listed.age = txn.now() - waiter.arrived;
  listed.deadline = waiter.deadline;
  const Obstacle obstacle = obstacle_for(txn, waiter);
  listed.held_by = obstacle.explain(txn.now);
  if (waiter.ticket != nullptr && waiter.ticket->tier) listed.work = work_of(waiter);
  listed.pace = txn.books.tuner.pace_at(obstacle, forecast_of(waiter));
}

inline std::vector<WaitingQuery> list_waiting(Core& core, std::size_t most) {
  if (most == 0) return {};
  std::vector<ListedWaiter> best;
  Batch<ListedWaiter> batch;
  std::optional<Ordering::Key> cut_off;
  const std::size_t trim_at = 2 * std::min(most, best.max_size());
  const auto trim = [&] {
    if (best.size() <= most) return;
    const auto last = best.begin() + static_cast<std::ptrdiff_t>(most - 1);
    std::nth_element(best.begin(), last, best.end());
    cut_off = last->key;
    best.erase(last + 1, best.end());
  };
  {
    Transaction txn(core, Transaction::Kind::only_looks);
    const std::size_t kept = std::min(txn.ledger.queue.waiters().size(), trim_at);
    if (kept > Transaction::pieces_in_a_breath) txn.breathe([&] { best.reserve(kept); });
    Queue::Waiters::Walk walk(txn.ledger.queue.waiters());
    while (const Queued* waiter = walk.step()) {
      Ordering::Key key = txn.ledger.queue.ordering(txn.now).key_of(*waiter);
      const bool is_in = !cut_off || key < *cut_off;
      if (is_in) list_waiter(txn, *waiter, std::move(key), batch);
      if (!txn.is_out_of_breath(is_in ? 2 : 1)) continue;
      txn.breathe([&] {
        batch.move_to(best);
        if (best.size() >= trim_at) trim();
      });
    }
  }
  batch.move_to(best);
  trim();
  // They are large, so each is moved only once.
  std::vector<std::reference_wrapper<ListedWaiter>> order(best.begin(), best.end());
  std::sort(order.begin(), order.end(), std::less<ListedWaiter>());

  std::vector<WaitingQuery> listed;
  std::map<std::pair<std::string, std::string>, Seconds> work_ahead;
  listed.reserve(order.size());
  for (ListedWaiter& waiter : order) {
    if (waiter.work && waiter.pace) {
      Seconds& ahead = work_ahead[{waiter.lane, waiter.group}];
      waiter.expected_wait = waiter.pace->wait_behind(ahead);
      ahead += *waiter.work;
    }
    waiter.place = listed.size() + 1;
    listed.push_back(std::move(static_cast<WaitingQuery&>(waiter)));
  }
  return listed;
}

inline std::vector<RunningQuery> list_running(Core& core, Duration min_age) {
  std::vector<RunningQuery> listed;
  Batch<RunningQuery> batch;
  {
    Transaction txn(core, Transaction::Kind::only_looks);
    const auto visit = [&](const Ticket& ticket) {
      if (ticket.stage != Ticket::Stage::running || ticket.label.empty()) return;
      const Duration age = std::max(txn.now() - ticket.started, Duration());
      if (age < min_age) return;
      RunningQuery& info = batch.add(*ticket.path, ticket.demand, &ticket);
      info.priority = ticket.priority;
      info.age = age;
      info.bypass = ticket.bypasses;
      info.cancelled = ticket.is_cancelled.load(std::memory_order_relaxed);
    };
    for_each_ticket(txn, Among::all, visit, [&](std::size_t pieces) {
      if (txn.is_out_of_breath(pieces)) txn.breathe([&] { batch.move_to(listed); });
    });
  }
  batch.move_to(listed);
  std::sort(listed.begin(), listed.end(), [](const RunningQuery& a, const RunningQuery& b) {
    return std::tie(b.age, a.id) < std::tie(a.age, b.id);
  });
  return listed;
}

inline std::vector<LearnedShape> list_shapes(Core& core) {
  const Saved learned = copy_learned(core);
  const std::shared_ptr<const Plan> plan = borrow_plan(core);
  const bool sorts = plan->limits->lane_for(Length::lengthy) != nullptr;
  std::vector<LearnedShape> listed;
  for (const auto& [fingerprint, shape] : learned.shapes) {
    const Forecast forecast = shape.times.count > 0 ? shape.times.forecast() : Forecast();
    listed.push_back(
        {.fingerprint = fingerprint,
         .lane = sorts ? plan->lane(plan->lane_for({}, {.fingerprint = fingerprint}, 0))->name : "",
         .runs = shape.times.count,
         .typical = Timeout(forecast.typical).duration(),
         .mean = Timeout(forecast.mean).duration(),
         .memory = Bytes(shape.memory)});
  }
  std::sort(listed.begin(), listed.end(), [](const LearnedShape& a, const LearnedShape& b) {
    return a.fingerprint < b.fingerprint;
  });
  return listed;
}

}  // namespace laneway::detail

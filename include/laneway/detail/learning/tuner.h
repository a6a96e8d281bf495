#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>

#include "laneway/detail/parking/wait.h"
#include "laneway/detail/scheduler/ledger.h"

namespace laneway::detail {

/// How quickly work gets past one limit.
struct Pace {
  /// How long a query waits behind `work`, in slot-seconds.
  [[nodiscard]] Duration wait_behind(Seconds work) const noexcept {
    // One more query stands for those that are running.
    return Timeout((work * correction + mean) / static_cast<double>(slots)).duration();
  }

  double correction;
  Seconds mean;
  std::int64_t slots;
};

/// Tells the client to come back when the queue that refused it will have cleared.
inline Rejection with_retry_after(const Rejection& rejection,
                                  std::optional<Duration> wait) noexcept {
  if (!wait || *wait <= Duration()) return rejection;
  return {rejection.reason(), rejection.limit_kind(), rejection.limit_name(), rejection.fullness(),
          std::chrono::ceil<std::chrono::milliseconds>(
              std::min<Duration>(*wait, std::chrono::hours(24)))};
}

/// Zero if it began to wait before anything was learned.
inline Seconds forecast_of(const Queued& waiter) noexcept {
  return waiter.ticket != nullptr && waiter.ticket->tier ? waiter.ticket->forecast : Seconds();
}

/// The slot-seconds that a waiter with a forecast is expected to take.
inline Seconds work_of(const Queued& waiter) noexcept {
  return waiter.ticket->forecast * static_cast<double>(waiter.demand.slots);
}

/// What a query that is timed has done so far. `lane` is as in `Path::length`.
inline Sample sample_of(const Ticket& ticket, std::optional<Length> lane, TimePoint now) noexcept {
  const Watch& watch = ticket.watch;
  const bool is_killed = ticket.is_cancelled.load(std::memory_order_relaxed);
  return {.fingerprint = ticket.fingerprint,
          .witness = reinterpret_cast<std::uintptr_t>(&ticket) ^
                     static_cast<std::uint64_t>(ticket.started.time_since_epoch().count()),
          .started = ticket.started,
          .ran = ticket.run_time(now),
          .cpu = Duration(watch.used.cpu.load(std::memory_order_relaxed)),
          .most_memory = watch.most_memory.load(std::memory_order_relaxed),
          .lane = lane,
          .kind = is_killed ? Sample::Kind::killed : Sample::Kind::finished,
          .has_overrun = watch.has_overrun};
}

/// What the queue and the limits do with run times: order, automatic limits and expected waits.
/// Passive, and guarded by the scheduler's lock.
class Tuner {
 public:
  explicit Tuner(Ledger& ledger) : ledger_(ledger) {}

  [[nodiscard]] bool is_on() const noexcept { return learner_ != nullptr; }
  [[nodiscard]] Learner& learner() const noexcept { return *learner_; }
  [[nodiscard]] bool refuses_late() const noexcept { return refuses_late_; }

  void apply(const Plan& plan) {
    learner_ = plan.learner;
    shortest_first_ = plan.config.order == Order::shortest;
    refuses_late_ = plan.config.refuse_late;
    const auto* laning = std::get_if<LearnedLaning>(&plan.config.laning);
    if (is_on()) learner_->scale.fix_threshold(laning != nullptr ? laning->threshold : forever);
  }

  /// Gives a request its place in a shortest-first order.
  Forecast classify(Request& request, std::uint64_t fingerprint) const noexcept {
    const Forecast forecast = learner_->forecast(fingerprint, request.path->length());
    // Six steps for each doubling, from a microsecond up. Zero is kept for promoted waiters.
    const double microseconds =
        forecast.typical.count() * 1e6 * static_cast<double>(request.demand.slots);
    const double steps = 6 * std::log2(std::max(microseconds, 1.0));
    request.size_class = static_cast<std::uint8_t>(1 + std::min(steps, 254.0));
    return forecast;
  }

  /// Unset if time will not get a query past `obstacle`. `own` is that query's forecast.
  [[nodiscard]] std::optional<Pace> pace_at(const Obstacle& obstacle, Seconds own) const noexcept {
    if (!is_on() || obstacle.is_gate()) return std::nullopt;
    // Until it knows what usually runs there, the query itself is the best guess.
    const Average& usual = learner_->average_in(obstacle.node->spec->length);
    return Pace{.correction = correction_,
                .mean = usual.count < Average::settling_runs ? own : Seconds(usual.mean),
                .slots = std::max<std::int64_t>(obstacle.node->used.slots, 1)};
  }

  /// For the waiters that a newcomer would be behind on its own path.
  [[nodiscard]] std::optional<Duration> expected_wait(const Request& request, Seconds own,
                                                      const Obstacle& obstacle) const noexcept {
    const std::optional<Pace> pace = pace_at(obstacle, own);
    if (!pace) return std::nullopt;
    return pace->wait_behind(request.path->backlog.ahead_of(tier_of(request)));
  }

  /// A long lane's `queue_per_slot` is meant for heavy queries. It takes more that are soon done.
  [[nodiscard]] static bool stretches_queue(const Node& node) noexcept {
    constexpr std::chrono::milliseconds brief_wait{250};
    return node.spec->length == Length::lengthy && node.search &&
           node.waiting < node.limit().max_queue_size->amount().value_or(no_bound) &&
           node.waiting_work > Seconds() && node.waiting_work < brief_wait * node.capacity.slots;
  }

  /// The last moment at which a query can start and be fairly sure to end by `deadline`.
  [[nodiscard]] static TimePoint latest_start(TimePoint deadline,
                                              const Forecast& forecast) noexcept {
    if (deadline == never) return deadline;
    const Duration needed = Timeout(forecast.cautious).duration();
    return deadline < TimePoint::min() + needed ? TimePoint::min() : deadline - needed;
  }

  // Call these two for every waiter, since the tuner may be switched on or off while it waits.
  // While it is on, a waiter's ticket carries its forecast.
  void on_enqueue(const Queued& waiter, const Obstacle& obstacle) {
    if (!is_on()) return;
    Ticket& ticket = *waiter.ticket;
    Backlog& backlog = waiter.path->backlog;
    ticket.tier = tier_of(waiter);
    backlog.add(*ticket.tier, work_of(waiter));
    if (const std::optional<Pace> pace = pace_at(obstacle, ticket.forecast)) {
      backlog.longest_fair_wait = std::max<Seconds>(backlog.longest_fair_wait,
                                                    pace->wait_behind(obstacle.node->waiting_work));
    }
    for (Node* node : waiter.path->nodes) node->waiting_work += work_of(waiter);
    if (shortest_first_) backlog.passable.push_back(ticket);
  }

  static void on_dequeue(const Queued& waiter) {
    if (waiter.ticket == nullptr || !waiter.ticket->tier) return;
    Ticket& ticket = *waiter.ticket;
    Backlog& backlog = waiter.path->backlog;
    backlog.remove(*std::exchange(ticket.tier, std::nullopt), work_of(waiter));
    if (backlog.passable.is_linked(ticket)) backlog.passable.unlink(ticket);
    for (Node* node : waiter.path->nodes) {
      node->waiting_work = node->waiting > 0 ? node->waiting_work - work_of(waiter) : Seconds();
    }
  }

  /// Call after a waiter of `group` has started: moves up those that have been passed for too long.
  [[gnu::noinline]] void promote_overdue(const Node& group, Now& now) {
    // Shorter queries may pass a waiter until it has waited this many times as long as the worst
    // that order of arrival would have given anyone.
    constexpr double longest_detour = 1.4;
    for (Path* path : group.paths) {
      Backlog& backlog = path->backlog;
      while (!backlog.passable.empty()) {
        Queued& oldest = backlog.passable.front().wait->queued;
        if (now() - oldest.arrived <= longest_detour * backlog.longest_fair_wait) break;
        backlog.passable.pop_front();
        oldest.size_class = 0;
        backlog.promoted.push_back(*oldest.ticket);
        ledger_.queue.refile(oldest, now);
      }
      if (backlog.promoted.empty()) continue;
      // Only the oldest is ranked afresh for its age. The others are, once it has gone.
      ledger_.queue.refile(backlog.promoted.front().wait->queued, now);
    }
  }

  /// Learns from the runs that a shard has kept. It must be held.
  void catch_up(Samples& samples) noexcept {
    for (const Sample& sample : samples.take()) {
      if (is_on()) learner_->learn(sample, crowding(sample));
    }
  }

  void on_overrun(const Ticket& ticket, Now& now) {
    Sample sample = sample_of(ticket, ticket.path->length(), now());
    sample.kind = Sample::Kind::overrun;
    learner_->learn(sample, crowding(sample));
  }

  /// Call at a checkpoint that has told a sorted query's CPU time.
  void on_look(const Ticket& ticket, Now& now) {
    Node& lane = long_lane();
    const Duration ran = ticket.run_time(now());
    ledger_.update(lane, now);
    if (!lane.search || ran <= Duration()) return;
    const Seconds slot_time = Seconds(ran) * static_cast<double>(ticket.demand.slots);
    lane.search->note_share(Duration(ticket.watch.use().cpu) / slot_time,
                            ledger_.total().used.slots + ledger_.total().waiting);
    follow_search(lane, now);
  }

  /// Call for each query that comes to `path` under the lock, before it looks for room.
  void on_entry(const Path& path, std::uint64_t fingerprint, Now& now) {
    fade(path, now);
    if (path.length() != Length::lengthy || !path.lane->search) return;
    const Shape* shape = learner_->shapes.find(fingerprint);
    path.lane->search->note_entry(shape != nullptr && shape->is_trusted());
    follow_search(*path.lane, now);
  }

  /// Call before the query is refunded.
  [[gnu::noinline]] void on_finish(const Ticket& ticket, Now& now) {
    const Sample sample = sample_of(ticket, ticket.path->length(), now());
    const Seconds expected = learner_->forecast(sample.fingerprint, sample.lane).mean;
    if (expected > Seconds() && sample.kind == Sample::Kind::finished) {
      correction_ += (std::min(sample.ran / expected, 4.0) - correction_) / 64;
    }
    const std::optional<double> log_stretch = learner_->learn(sample, crowding(sample));
    fade(*ticket.path, now);

    for (Node* node : ticket.path->nodes) {
      if (!node->search || !log_stretch) continue;
      // One that has spilled into the long lane may end within a time slice, however many run.
      if (node->spec->length && sample.ran < std::chrono::milliseconds(2)) continue;
      // A limit that is far from binding teaches nothing.
      const std::int64_t free = node->capacity.slots - node->used.slots - node->withheld;
      if (free < 0 || free >= std::max(ticket.demand.slots, node->capacity.slots / 4)) continue;
      node->search->observe(sample, *log_stretch, node->spec->length ? slots_on_trial() : 0);
      follow_search(*node, now);
    }
  }

  void follow_search(Node& node, Now& now) {
    if (automatic_slots(node) == node.capacity.slots) return;
    ledger_.change(node, now, [&node] { size_by_search(node); });
  }

 private:
  /// The total, if the config has no learned lanes.
  [[nodiscard]] Node& long_lane() const {
    const LimitSpec* spec = ledger_.tree.specs().lane_for(Length::lengthy);
    return spec != nullptr ? ledger_.tree.lane(*spec) : ledger_.total();
  }

  // Brings down the automatic limits that have not been needed for a while.
  void fade(const Path& path, Now& now) {
    fade(long_lane(), now);
    for (Node* node : path.nodes) fade(*node, now);
  }

  void fade(Node& node, Now& now) {
    if (!node.search || !node.search->is_stale(node.used.slots, now())) return;
    ledger_.shut(node, now);
    node.search->fade(node.used.slots, now());
    follow_search(node, now);
  }

  [[nodiscard]] Backlog::Tier tier_of(const Request& request) const noexcept {
    const int size = shortest_first_ ? request.size_class / 6 : 0;
    return -std::clamp(request.priority, -16, 16) * 64 + size;
  }

  [[nodiscard]] std::int64_t slots_on_trial() const {
    std::int64_t slots = 0;
    for (const LimitSpec* lane : ledger_.tree.specs().learned_lanes) {
      if (lane != nullptr && lane->length != Length::lengthy)
        slots += ledger_.tree.lane(*lane).used.slots;
    }
    return slots;
  }

  // Queries that run for long are adopted, so the count has those that matter. A crowd outside the
  // long lane may be asleep, and is no excuse for a query that is known to be heavy.
  [[nodiscard]] double crowding(const Sample& sample) const {
    const Node& crowd = sample.lane == Length::lengthy ? long_lane() : ledger_.total();
    return std::clamp(static_cast<double>(crowd.used.queries) /
                          static_cast<double>(ledger_.tree.specs().processors),
                      1.0, 8.0);
  }

  Ledger& ledger_;
  std::shared_ptr<Learner> learner_;
  /// Recent run times over their forecasts, which lag behind the load.
  double correction_ = 1;
  bool shortest_first_ = false;
  bool refuses_late_ = false;
};

}  // namespace laneway::detail

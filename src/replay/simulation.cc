#include "replay/simulation.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numbers>
#include <queue>
#include <set>
#include <string>
#include <utility>

#include "config/config_parts.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "laneway/manual_clock.h"
#include "laneway/query_scheduler.h"
#include "replay/governing.h"
#include "replay/processors.h"
#include "replay/queries.h"
#include "replay/tally.h"
#include "replay/timeline.h"

namespace laneway::replay {
namespace {

constexpr std::int64_t queries_between_reports = 1 << 14;

// The clock could ring the alarms itself, but an alarm can start a query that ends before the time
// to which the clock was advancing. So they are events like any other.
struct Alarms final : Timer {
  void schedule(Alarm alarm) override { pending.emplace(alarm.due(), std::move(alarm)); }

  std::multimap<TimePoint, Alarm> pending;
};

class Simulation {
 public:
  Simulation(const Trace& trace, Queries& queries, QueryScheduler& scheduler, ManualClock& clock,
             Alarms& alarms, Checkpoints checkpoints, const Progress& progress,
             const FateObserver& on_fate)
      : trace_(trace),
        queries_(queries),
        scheduler_(scheduler),
        clock_(clock),
        alarms_(alarms.pending),
        checkpoints_(checkpoints),
        progress_(progress),
        on_fate_(on_fate),
        tally_(scheduler, trace),
        timeline_(trace.rows.back().arrival) {
    if (trace.machine) processors_.emplace(*trace.machine);
  }

  Outcome run() {
    for (const Row& row : trace_.rows) {
      run_until(TimePoint(row.arrival));
      arrive(row);
    }
    run_until(never);

    if (waiting_ > 0) outcome_.stuck_behind = scheduler_.waiting(1).front().held_by;
    scheduler_.close();
    tally_.sum_up(outcome_);
    outcome_.load_step = timeline_.step();
    outcome_.load = timeline_.steps();
    return std::move(outcome_);
  }

  // A query hears of a rule at once, as if its checkpoints were very close together.
  void observe(const Event& event) {
    if (event.kind != Event::Kind::rule_fired) return;
    tally_.fire(event);
    Seat& seat = seats_[static_cast<std::size_t>(detail::to_integer(event.id.view()).value_or(0))];
    if (seat.slot) wake_at(clock_.now(), seat);
  }

 private:
  // What a query needs from its arrival to its end. Seats are used again.
  struct Seat {
    Seat(Simulation& simulation, std::size_t place)
        : index(place), id(std::to_string(place)), waiter([this, &simulation](Slot result) {
            simulation.end_wait(*this, std::move(result));
          }) {}

    std::size_t index;
    /// Its index, by which an event names it.
    std::string id;
    const Row* row = nullptr;
    /// Where it started, and where it runs now.
    std::optional<Tally::Path> first_path;
    Tally::Path path;
    Duration wait{};
    /// How much of its duration is behind it, but for the burst or the time since `working_since`.
    Duration done{};
    TimePoint working_since = never;
    std::optional<Processors::Burst> burst;
    /// However its share works out, it cannot end before this.
    TimePoint earliest_end{};
    /// The two parts of its present stride.
    Duration computing{};
    Duration idling{};
    /// Only its latest waking counts.
    std::uint64_t wakings = 0;
    Slot slot;
    Waiter waiter;
  };

  // A query's next checkpoint, or its end.
  struct Waking {
    TimePoint time;
    const Row* row;  // Breaks ties in the same way on every run.
    Seat* seat;
    std::uint64_t number;

    bool operator>(const Waking& other) const {
      return time != other.time ? time > other.time : row > other.row;
    }
  };

  void run_until(TimePoint time) {
    for (;;) {
      const std::optional<Processors::Ending> burst =
          processors_ ? processors_->next_ending() : std::nullopt;
      TimePoint due = wakings_.empty() ? time : std::min(time, wakings_.top().time);
      if (burst) due = std::min(due, burst->time);
      if (!alarms_.empty() && alarms_.begin()->first <= due) {
        const Alarm alarm = std::move(alarms_.extract(alarms_.begin()).mapped());
        clock_.advance_to(alarm.due());
        alarm();
      } else if (burst && burst->time == due) {
        clock_.advance_to(due);
        end_burst(seats_[burst->owner]);
      } else if (!wakings_.empty() && wakings_.top().time == due) {
        const Waking waking = wakings_.top();
        wakings_.pop();
        if (waking.number != waking.seat->wakings) continue;
        clock_.advance_to(due);
        wake(*waking.seat);
      } else {
        return;
      }
    }
  }

  [[nodiscard]] Query query_of(const Seat& seat) {
    Query query = queries_.of(*seat.row);
    if (checkpoints_ != Checkpoints::none) query.id = seat.id;
    return query;
  }

  [[nodiscard]] Duration age_of(const Seat& seat) const {
    return clock_.now() - TimePoint(seat.row->arrival);
  }

  void arrive(const Row& row) {
    clock_.advance_to(TimePoint(row.arrival));
    record_load();
    if (free_seats_.empty()) free_seats_.push_back(&seats_.emplace_back(*this, seats_.size()));
    Seat& seat = *free_seats_.back();
    free_seats_.pop_back();
    seat.row = &row;
    seat.first_path.reset();
    seat.done = {};
    ++waiting_;
    if (std::optional<Slot> slot = scheduler_.submit(query_of(seat), seat.waiter)) {
      end_wait(seat, *std::move(slot));
    }
    note_waiting();
  }

  void end_wait(Seat& seat, Slot slot) {
    if (seat.first_path) return end_yield(seat, std::move(slot));
    const Query query = query_of(seat);
    if (slot.rejection().reason() == Reason::closed) return tally_.strand(*seat.row, query);

    record_load();
    --waiting_;
    seat.wait = age_of(seat);
    if (slot) {
      seat.first_path = seat.path = tally_.start(*seat.row, query, slot, seat.wait);
      start_running(seat, std::move(slot));
      processors_ ? start_on_machine(seat) : work(seat);
    } else {
      tally_.refuse(*seat.row, query, slot.rejection());
      leave(seat, slot.rejection().reason());
    }
    if (++decided_ % queries_between_reports == 0 && progress_) {
      progress_(static_cast<double>(decided_) / static_cast<double>(trace_.rows.size()));
    }
  }

  void start_on_machine(Seat& seat) {
    // Steps of the golden ratio spread evenly from 0 to 1, and are the same under every config.
    const auto index = static_cast<double>(seat.row - trace_.rows.data());
    const double luck = std::fmod(index * std::numbers::phi, 1);
    const auto delay = std::chrono::round<Duration>(processors_->longest_wait_for_turn() * luck);
    const TimePoint first_turn = saturating_add(clock_.now(), delay);
    const bool computes = seat.row->cpu_time > Duration();
    seat.earliest_end = computes ? saturating_add(first_turn, seat.row->duration) : TimePoint();
    // Only a checkpoint tells whether it gives way.
    wake_at(clock_.now(), seat);
  }

  void wake_at(TimePoint time, Seat& seat) {
    wakings_.push({time, seat.row, &seat, ++seat.wakings});
  }

  // In each stride a query computes for its share of its CPU time, and then waits out the rest.
  void work(Seat& seat, bool gives_way = false) {
    const Row& row = *seat.row;
    const Duration stride = stride_after(row, seat.done, checkpoints_);
    if (!processors_ || stride == Duration()) return pass_time(seat, stride);
    const double busy = Seconds(row.cpu_time) / Seconds(row.duration);
    seat.computing = busy < 1 ? std::chrono::round<Duration>(stride * busy) : stride;
    seat.idling = stride - seat.computing;
    const double threads = std::max(busy, 1.0);
    seat.burst = processors_->start(clock_.now(), seat.index, seat.computing,
                                    {threads, gives_way, row.cpu_time / threads >= Machine::turn});
  }

  void end_burst(Seat& seat) {
    processors_->stop(clock_.now(), *std::exchange(seat.burst, std::nullopt));
    seat.done += seat.computing;
    pass_time(seat, seat.idling);
  }

  void pass_time(Seat& seat, Duration length) {
    seat.working_since = clock_.now();
    wake_at(saturating_add(seat.working_since, length), seat);
  }

  // At the end of a stride or a pause, or early, to hear of a rule.
  void wake(Seat& seat) {
    using Step = Advice::Step;
    const TimePoint now = clock_.now();
    if (seat.burst) {
      seat.done +=
          seat.computing - processors_->stop(now, *std::exchange(seat.burst, std::nullopt));
    }
    if (seat.working_since != never) seat.done += now - std::exchange(seat.working_since, never);
    const Advice advice = checkpoints_ == Checkpoints::none
                              ? Advice()
                              : seat.slot.try_checkpoint(usage_after(*seat.row, seat.done));
    if (advice.step == Step::stop) {
      release(seat, seat.slot.stop_reason().reason());
    } else if (advice.step == Step::pause) {
      wake_at(saturating_add(now, advice.pause), seat);
    } else if (seat.done >= seat.row->duration || now == never) {
      now < seat.earliest_end ? wake_at(seat.earliest_end, seat) : release(seat, Reason::none);
    } else if (advice.step == Step::yield) {
      yield(seat);
    } else {
      work(seat, advice.step == Step::give_way);
    }
  }

  void yield(Seat& seat) {
    stop_running(seat);
    ++waiting_;
    if (auto slot = scheduler_.yield(std::move(seat.slot), query_of(seat), seat.waiter)) {
      end_yield(seat, *std::move(slot));
    }
    note_waiting();
  }

  void end_yield(Seat& seat, Slot slot) {
    if (slot.rejection().reason() != Reason::closed) record_load();
    --waiting_;
    if (slot) {
      seat.path = tally_.resume(seat.path, slot);
      start_running(seat, std::move(slot));
      // A rule of its new lane may have fired already.
      wake_at(clock_.now(), seat);
    } else {
      leave(seat, slot.rejection().reason());
    }
  }

  void release(Seat& seat, Reason reason) {
    stop_running(seat);
    if (seat.row->failed) seat.slot.fail();
    seat.slot.release();
    leave(seat, reason);
  }

  void leave(Seat& seat, Reason reason) {
    if (seat.first_path && reason == Reason::none) tally_.finish(*seat.first_path, age_of(seat));
    if (seat.first_path && reason != Reason::none) tally_.stop(*seat.first_path);
    if (on_fate_) on_fate_(*seat.row, {seat.wait, age_of(seat), reason});
    free_seats_.push_back(&seat);
  }

  void start_running(Seat& seat, Slot slot) {
    seat.slot = std::move(slot);
    timeline_.note_peak(++running_, 0);
  }

  void stop_running(Seat& seat) {
    record_load();
    --running_;
    ++seat.wakings;
    tally_.end(seat.path);
  }

  // Called before the load changes.
  void record_load() {
    const Duration elapsed = clock_.now().time_since_epoch();
    if (elapsed == outcome_.length) return;
    outcome_.length = elapsed;
    timeline_.extend_to(elapsed, running_, waiting_);
  }

  void note_waiting() {
    outcome_.peak_waiting = std::max(outcome_.peak_waiting, waiting_);
    timeline_.note_peak(0, waiting_);
  }

  const Trace& trace_;
  Queries& queries_;
  QueryScheduler& scheduler_;
  ManualClock& clock_;
  std::multimap<TimePoint, Alarm>& alarms_;
  const Checkpoints checkpoints_;
  const Progress& progress_;
  const FateObserver& on_fate_;

  std::optional<Processors> processors_;
  std::deque<Seat> seats_;
  std::vector<Seat*> free_seats_;
  std::priority_queue<Waking, std::vector<Waking>, std::greater<>> wakings_;
  std::int64_t running_ = 0;
  std::int64_t waiting_ = 0;
  std::int64_t decided_ = 0;

  Tally tally_;
  Timeline timeline_;
  Outcome outcome_;
};

}  // namespace

absl::StatusOr<Outcome> simulate(const Trace& trace, const Config& config, const Progress& progress,
                                 const FateObserver& on_fate) {
  Queries queries(trace, config);
  Config enforced = detail::as_only_node(queries.config());
  // Shadow mode admits everything, which would answer no question.
  enforced.shadow = false;
  // It would be a share of the processors of whichever machine runs the replay.
  if (!trace.machine) detail::for_each_limit(enforced, [](Limit& limit) { limit.max_cpu.reset(); });
  const Checkpoints checkpoints = checkpoints_for(trace, enforced);
  const auto clock = std::make_shared<ManualClock>();
  const auto alarms = std::make_shared<Alarms>();
  Simulation* observer = nullptr;
  Options options{.clock = clock, .timer = alarms};
  if (trace.machine) options.processors = trace.machine->processors;
  if (checkpoints != Checkpoints::none) {
    options.observer = [&observer](const Event& event) { observer->observe(event); };
  }
  LANEWAY_ASSIGN_OR_RETURN(const std::unique_ptr<QueryScheduler> scheduler,
                           QueryScheduler::create(enforced, options));
  Simulation simulation(trace, queries, *scheduler, *clock, *alarms, checkpoints, progress,
                        on_fate);
  observer = &simulation;
  Outcome outcome = simulation.run();
  if (clock->now() == never) {
    return absl::OutOfRangeError("the replay runs for centuries; check --duration-unit");
  }
  return outcome;
}

}  // namespace laneway::replay

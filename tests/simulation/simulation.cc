#include "simulation/simulation.h"

#include <algorithm>
#include <utility>

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

auto find_job(std::list<Job>& jobs, std::uint64_t number) {
  return std::find_if(jobs.begin(), jobs.end(),
                      [number](const Job& job) { return job.number == number; });
}

std::string describe(const Place& place) {
  const Limit& limit = place.limit;
  return fmt::format("{} {}: slots {} queue {} {} memory {}{} cost {} guarantee {}{} rate {}",
                     to_string(place.kind), place.name, limit.max_concurrency.amount().value_or(-1),
                     limit.max_queue_size->amount().value_or(-1),
                     limit.when_full == WhenFull::wait ? "wait" : "reject",
                     limit.max_memory.amount().value_or(Bytes(-1)).count(),
                     limit.memory_overcommit ? "+" : "", limit.max_cost.amount().value_or(-1),
                     limit.guarantee.slots, limit.guarantee.reserved ? " reserved" : "",
                     limit.rate ? limit.rate->per_second : -1);
}

std::string describe(const Job& job) {
  std::string path;
  for (const Place* place : job.path) path += place->name + '/';
  return fmt::format("job {} in {} priority {} slots {} memory {} cost {}{}", job.number, path,
                     job.priority, job.slots, job.memory, job.cost, job.bypass ? " bypass" : "");
}

}  // namespace

template <class... Args>
void Simulation::trace(fmt::format_string<Args...> format, Args&&... args) const {
  if (!is_tracing()) return;
  fmt::print("{} ms: {}\n", model_.now.time_since_epoch() / 1ms,
             fmt::format(format, std::forward<Args>(args)...));
}

template <class Condition>
Simulation::Seat* Simulation::any_seat(Condition suits) {
  const auto start = static_cast<std::size_t>(workload_.below(static_cast<int>(seats_.size())));
  for (std::size_t i = 0; i < seats_.size(); ++i) {
    if (Seat& seat = seats_[(start + i) % seats_.size()]; suits(seat)) return &seat;
  }
  return nullptr;
}

Simulation::Simulation(std::uint64_t seed, const Features& features, bool use_membarrier,
                       Coverage& coverage)
    : features_(features),
      workload_(seed, features),
      model_(workload_.config()),
      referee_(model_, coverage, features.observer),
      rig_(model_.config, options(use_membarrier)),
      seats_(workload_.pick<std::size_t>({6, 12, 24})),
      uses_handles_(workload_.one_in(3)) {
  for (Seat& seat : seats_) furnish(seat);
}

Simulation::~Simulation() {
  trace_model();
  for (Seat& seat : seats_) seat.waiter.reset();
}

Options Simulation::options(bool use_membarrier) {
  Options chosen = {.use_membarrier = use_membarrier};
  if (features_.observer)
    chosen.observer = [this](const Event& event) { events_.push_back(event); };
  return chosen;
}

void Simulation::furnish(Seat& seat) {
  seat.waiter.emplace([this, &seat](Slot slot) {
    trace("  job {}: {}", seat.job, slot ? "runs" : fmt::to_string(slot.rejection()));
    require(static_cast<bool>(slot) == (slot.rejection().reason() == Reason::none),
            "an answer is a slot or a reason", seat.job);
    endings_.push_back({seat.job, slot.rejection().reason()});
    if (!slot) seat.job = 0;
    seat.slot = std::move(slot);
  });
}

void Simulation::run(std::uint64_t steps) {
  const std::uint64_t end = steps_ + steps;
  while (steps_ < end) {
    // A new scheduler is on its lock-free path at once, and a used one only after a long calm.
    const bool calm = stretches_++ % 8 == 0;
    const int length =
        calm && steps_ > 0 ? 3000 + workload_.below(2000) : workload_.below(calm ? 300 : 800);
    for (int i = 0; i < length && steps_ < end; ++i, ++steps_) {
      constexpr std::uint64_t stay = 257;
      if (steps_ % stay == 0) cpu_.move_to(steps_ / stay % 2);
      calm ? calm_step() : busy_step();
    }
  }
}

void Simulation::drain() {
  if (workload_.one_in(3)) {
    set_state(State::closed);
    for (int i = 0; i < 20; ++i) busy_step();
  }
  set_pressure(MemoryPressure::none);
  set_state(State::open);
  set_state(State::draining);
  while (!model_.running.empty() || !model_.waiting.empty()) {
    if (Seat* seat = any_runner()) {
      release(*seat);
    } else if (model_.next_event() != never) {
      advance(model_.next_event() - model_.now);
    } else {
      // Only a limit of zero can be keeping these waiting for ever, as the referee has checked.
      leave_queue();
    }
  }
  require(rig_->drain(0s), "a drain ends when nothing runs or waits");
  check_at_rest(*rig_);
}

void Simulation::busy_step() {
  const int roll = workload_.below(100);
  if (roll < 35) {
    arrive(workload_.query(model_.now));
  } else if (roll < 48) {
    arrive(last_query_);
  } else if (roll < 54 && features_.yields) {
    yield();
  } else if (roll < 76) {
    if (Seat* seat = any_runner()) release(*seat);
  } else if (roll < 88) {
    advance(workload_.below(8) * 1ms);
  } else if (roll < 92) {
    leave_queue();
  } else {
    rare_step();
  }
}

// Only queries that have room, so that the scheduler goes back to its lock-free path, and now and
// then a control that has to take that path into account.
void Simulation::calm_step() {
  if (model_.state != State::open) return set_state(State::open);
  if (model_.pressure != MemoryPressure::none) return set_pressure(MemoryPressure::none);
  if (!model_.waiting.empty()) return leave_queue();

  if (workload_.one_in(steps_ < 300 ? 20 : 200)) return rare_step();
  if (workload_.one_in(20)) last_query_ = workload_.ordinary_query();
  const Job job = model_.classify(last_query_);
  if (job.doom == Reason::none && model_.has_room(job) && model_.running.size() < 3) {
    arrive(last_query_);
  } else if (Seat* seat = any_runner()) {
    release(*seat);
  } else {
    last_query_ = workload_.ordinary_query();
    advance(5ms);
  }
}

void Simulation::rare_step() {
  const int roll = workload_.below(16);
  if (roll < 3) {
    reconfigure(workload_.config());
  } else if (roll < 4) {
    Config invalid = workload_.config();
    invalid.max_template_groups = 0;
    require(!rig_->reconfigure(invalid).ok(), "an invalid config is refused");
    judge_step();
  } else if (roll < 6) {
    cancel_by_id();
  } else if (roll < 7) {
    start_subquery();
  } else if (roll < 9) {
    resize_memory();
  } else if (model_.state != State::open) {
    set_state(State::open);
  } else if (model_.pressure == MemoryPressure::critical) {
    set_pressure(workload_.pick({MemoryPressure::none, MemoryPressure::high}));
  } else if (roll < 10) {
    set_state(workload_.pick({State::paused, State::paused, State::draining}));
  } else if (roll < 11) {
    set_pressure(
        workload_.pick({MemoryPressure::none, MemoryPressure::high, MemoryPressure::critical}));
  }
}

void Simulation::arrive(Query query) {
  last_query_ = query;
  Seat* seat = any_seat([](const Seat& candidate) { return candidate.job == 0; });
  if (seat == nullptr) return;
  enum class Call { try_acquire, acquire, submit };
  const Call call =
      workload_.pick({Call::try_acquire, Call::try_acquire, Call::acquire, Call::submit,
                      Call::submit, Call::submit, Call::submit, Call::submit});
  if (call == Call::acquire) query.timeout = 0s;  // There is no other thread to wake this one.

  Job job = model_.classify(query);
  job.query.timeout = last_query_.timeout;  // For when it yields.
  seat->job = job.number;
  if (uses_handles_ && !workload_.one_in(8)) {
    query.lane = rig_->lane(query.lane).value_or(query.lane);
    query.group = rig_->group(query.group).value_or(query.group);
  }
  std::optional<Slot> answer = call == Call::submit    ? rig_->submit(query, *seat->waiter)
                               : call == Call::acquire ? rig_->acquire(query)
                                                       : rig_->try_acquire(query);
  judge_arrival(*seat, std::move(job), call != Call::try_acquire, std::move(answer));
}

void Simulation::yield() {
  Seat* seat = any_runner();
  if (seat == nullptr) return;
  const auto running = find_job(model_.running, seat->job);
  if (running->bypass || running->holders > 1) return;
  require(!seat->slot.should_yield() || !model_.waiting.empty(),
          "a query is told to yield only to a waiter", seat->job);
  trace("yield job {}", seat->job);
  const Job old = std::move(*running);
  model_.running.erase(running);
  Job job = model_.classify_again(old);
  if (seat->slot.cancelled()) job.doom = Reason::cancelled;
  seat->job = job.number;
  std::optional<Slot> answer = rig_->yield(std::move(seat->slot), old.query, *seat->waiter);

  // Its room goes to the waiters before it asks again. Others may start after it has, as when it
  // fills two reserves with one slot, or takes over the head of a line.
  while (!endings_.empty() && endings_.front().job != job.number &&
         !referee_.is_early(endings_.front())) {
    referee_.on_ending(endings_.front());
    endings_.erase(endings_.begin());
  }
  referee_.on_step({});
  judge_arrival(*seat, std::move(job), true, std::move(answer));
}

void Simulation::judge_arrival(Seat& seat, Job job, bool may_wait, std::optional<Slot> answer) {
  if (is_tracing()) {
    trace("{}{}: {}", may_wait ? "" : "try ", describe(job),
          !answer   ? "waits"
          : *answer ? "runs"
                    : fmt::to_string(answer->rejection()));
  }
  referee_.on_arrival(std::move(job), may_wait, answer, endings_,
                      model_.config.shadow ? rig_->snapshot().total : LimitSnapshot());
  if (answer && !*answer) seat.job = 0;
  if (answer) seat.slot = std::move(*answer);
  judge_step();
}

void Simulation::start_subquery() {
  const Seat* parent = any_runner();
  Seat* seat = any_seat([](const Seat& candidate) { return candidate.job == 0; });
  if (parent == nullptr || seat == nullptr) return;
  trace("subquery of job {}", parent->job);
  seat->slot = rig_->try_acquire({.parent = &parent->slot});
  require(static_cast<bool>(seat->slot), "a subquery runs", parent->job);
  seat->job = parent->job;
  ++find_job(model_.running, seat->job)->holders;
  judge_step();
}

void Simulation::release(Seat& seat) {
  trace("release job {}", seat.job);
  const auto job = find_job(model_.running, std::exchange(seat.job, 0));
  if (--job->holders == 0) {
    referee_.on_release(*job);
    model_.running.erase(job);
  }
  seat.slot.release();
  judge_step();
}

void Simulation::leave_queue() {
  Seat* seat = any_seat([](const Seat& candidate) { return candidate.waiter->is_waiting(); });
  if (seat == nullptr) return;
  trace("cancel job {}", seat->job);
  find_job(model_.waiting, seat->job)->doom = Reason::cancelled;
  if (workload_.one_in(3)) {
    endings_.push_back({std::exchange(seat->job, 0), Reason::cancelled});
    furnish(*seat);
  } else {
    require(seat->waiter->cancel(), "a waiter can be cancelled", seat->job);
  }
  judge_step();
}

void Simulation::cancel_by_id() {
  trace("cancel id x");
  std::size_t found = 0;
  for (Job& job : model_.waiting) {
    if (job.id != "x") continue;
    job.doom = Reason::cancelled;
    ++found;
  }
  std::vector<const Seat*> signalled;
  for (const Job& job : model_.running) {
    if (job.id != "x") continue;
    const Seat* seat = any_seat([&job](const Seat& held) { return held.job == job.number; });
    if (!seat->slot.cancelled()) signalled.push_back(seat);
  }
  require(rig_->cancel("x") == found + signalled.size(), "cancel finds each query with the id");
  for (const Seat* seat : signalled) require(seat->slot.cancelled(), "it is signalled", seat->job);
  judge_step();
}

void Simulation::resize_memory() {
  Seat* seat = any_runner();
  if (seat == nullptr) return;
  Job& job = *find_job(model_.running, seat->job);
  if (job.bypass) return;
  const std::int64_t change = 1 + workload_.below(40);
  if (workload_.one_in(2)) {
    trace("grow job {} by {}", job.number, change);
    referee_.on_grow(job, change, seat->slot.try_grow(Bytes(change)));
  } else {
    trace("shrink job {} by {}", job.number, change);
    job.memory -= std::min(job.memory, change);
    seat->slot.shrink(Bytes(change));
  }
  // A waiter that starts now makes a dynamic share smaller.
  judge_step();
  require(seat->slot.memory().count() == model_.memory_of(job), "a slot has its memory",
          job.number);
}

void Simulation::advance(Duration step) {
  for (const TimePoint end = model_.now + step; model_.now < end;) {
    const TimePoint next = std::min(end, model_.next_event());
    // Any old alarm may ring, by which time slot time may have changed who holds whom.
    TimePoint reached = model_.waiting.empty() ? next : model_.now + 1ms;
    for (rig_.clock->advance_to(reached); reached < next && endings_.empty();) {
      rig_.clock->advance_to(reached += 1ms);
    }
    referee_.turns.on_time_passing(reached - model_.now);
    model_.now = reached;
    judge_step();
  }
}

void Simulation::reconfigure(const Config& config) {
  if (model_.state == State::closed) {
    return require(!rig_->reconfigure(config).ok(), "a closed scheduler takes no config");
  }
  model_.configure(config);
  referee_.turns.on_reconfigure();
  trace_model();
  require(rig_->reconfigure(config).ok(), "a valid config is taken");
  judge_step();
}

void Simulation::set_state(State state) {
  trace("state {}", static_cast<int>(state));
  if (model_.state != State::closed) model_.state = state;
  switch (state) {
    case State::open:
      rig_->resume();
      break;
    case State::paused:
      rig_->pause();
      break;
    case State::draining:
      static_cast<void>(rig_->drain(0s));
      break;
    case State::closed:
      for (Job& job : model_.waiting) job.doom = Reason::closed;
      rig_->close();
  }
  judge_step();
}

void Simulation::set_pressure(MemoryPressure pressure) {
  trace("pressure {}", static_cast<int>(pressure));
  model_.pressure = pressure;
  rig_->set_memory_pressure(pressure);
  judge_step();
}

void Simulation::trace_model() const {
  if (!is_tracing()) return;
  trace("config{} {}", model_.config.shadow ? " in shadow" : "", describe(model_.total));
  for (const auto& [name, place] : model_.lanes) trace("  {}", describe(place));
  for (const auto& [name, place] : model_.groups) trace("  {}", describe(place));
  for (const auto& [key, place] : model_.lanes_in_groups) {
    if (place.declared) trace("  {}", describe(place));
  }
  for (const Job& job : model_.running) trace("  running: {}", describe(job));
  for (const Job& job : model_.waiting) trace("  waiting: {}", describe(job));
}

void Simulation::judge_step() {
  referee_.on_step(endings_);
  endings_.clear();
  referee_.on_events(std::exchange(events_, {}));
  referee_.on_snapshot(rig_->snapshot());
}

Simulation::Seat* Simulation::any_runner() {
  return any_seat([](const Seat& seat) { return static_cast<bool>(seat.slot); });
}

}  // namespace laneway::test

#include "machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace interleaving {
namespace {

Machine* exploring = nullptr;

// Stands for the kernel's list of the threads that sleep on a word.
const void* futex_of(const Word* word) { return reinterpret_cast<const char*>(word) + 1; }

}  // namespace

Machine::Machine(const Model& model) : model_(model), search_(model.reduces) { exploring = this; }
Machine::~Machine() { exploring = nullptr; }
Machine& Machine::current() { return *exploring; }
bool Machine::is_exploring() { return exploring != nullptr; }

void Machine::Fiber::prepare(void (*entry)()) {
  getcontext(&context);
  context.uc_stack.ss_sp = stack.data();
  context.uc_stack.ss_size = stack.size();
  makecontext(&context, entry, 0);
}

// The scenario gets a fiber too, so that a failure can leave it without unwinding.
Exploration Machine::explore(const Scenario& scenario) {
  scenario_ = &scenario;
  fibers_[director].prepare([] {
    Machine& machine = current();
    do {
      machine.threads_ = {};
      machine.residents_ = {};
      machine.has_abandoned_ = false;
      machine.spread_threads();
      machine.time_slept_ = {};
      machine.trace_.clear();
      machine.result_.outcomes.insert((*machine.scenario_)());
      if (!machine.search_.is_repeat()) ++machine.result_.schedules;
    } while (machine.search_.next_schedule());
    setcontext(&machine.explorer_);
  });
  swapcontext(&explorer_, &fibers_[director].context);
  return result_;
}

void Machine::race(std::initializer_list<Task> tasks) {
  if (tasks.size() > most_threads) fail("too many threads");
  for (std::size_t thread = 0; thread < tasks.size(); ++thread) {
    threads_[thread].task = std::data(tasks) + thread;
    if (model_.shares_one_cpu) threads_[thread].cpu = 0;
    fibers_[thread].prepare([] {
      Machine& machine = current();
      (*machine.self().task)();
      machine.self().task = nullptr;
      machine.pass_turn();
    });
  }
  racing_ = true;
  pass_turn();
  racing_ = false;
  spread_threads();
}

void Machine::as_thread(std::size_t thread, const Task& task) {
  running_ = thread;
  task();
  running_ = director;
}

void Machine::fail(std::string_view what) {
  result_.failure = what;
  std::map<const void*, std::size_t> numbers;
  for (const Trace& step : trace_) {
    if (step.place == nullptr) continue;
    result_.steps += fmt::format("thread {} {} #{}\n", step.actor % most_threads, step.verb,
                                 numbers.emplace(step.place, numbers.size()).first->second);
  }
  setcontext(&explorer_);
  std::abort();
}

// Memory

// Looking again and again at words that have not changed is a spin, and only its start is steps.
std::uint64_t Machine::load(const Word& word) {
  Thread& thread = self();
  const bool spins = std::exchange(thread.spins, false) && thread.last_read == &word;
  if (!spins && std::ranges::count(thread.looks, Look(&word, seen_by(thread, word))) < 2) {
    std::vector<Look> looks = std::move(thread.looks);
    take_step({"loads", {&word}});
    if (racing_) looks.emplace_back(&word, seen_by(thread, word));
    thread.looks = std::move(looks);
  }
  use(word);
  thread.last_read = &word;
  return seen_by(thread, word);
}

void Machine::store(Word& word, std::uint64_t bits, std::memory_order order) {
  if (!racing_) {
    word.bits_ = bits;
  } else if (order == std::memory_order_seq_cst) {
    exchange(word, bits, nullptr);
  } else {
    take_step({"adds a store to its buffer"});
    use(word);
    self().buffer.push_back({&word, bits, search_.length() - 1});
  }
}

void Machine::begin_exchange(Word& word) {
  take_step({"exchanges", {.place = &word, .writes = true}, running_});
  use(word);
  self().last_read = &word;
  self().has_exchanged = true;
}

std::uint64_t Machine::exchange(Word& word, std::uint64_t bits, const std::uint64_t* expected) {
  begin_exchange(word);
  if (expected == nullptr || *expected == word.bits_) return std::exchange(word.bits_, bits);
  if (model_.bug != Bug::swap_does_not_compare) return word.bits_;
  word.bits_ = bits;
  return *expected;
}

std::uint64_t Machine::add(Word& word, std::uint64_t amount, std::uint64_t mask) {
  begin_exchange(word);
  return std::exchange(word.bits_, (word.bits_ + amount) & mask);
}

// As a write, it is also tried ahead of any use by another thread that does not have to come first.
void Machine::retire(Word& word) {
  if ((word.users_ & ~(1U << running_)) != 0) take_step({"destroys", {&word, true}});
  for (Thread& thread : threads_) {
    for (Store& store : thread.buffer) {
      if (store.word != &word) continue;
      if (&thread != &self()) fail("use after free");
      store.word = nullptr;
    }
  }
}

void Machine::use(const Word& word) {
  if (word.life_ != Word::alive) fail("use after free");
  if (racing_) word.users_ |= 1U << running_;
}

std::uint64_t Machine::seen_by(const Thread& thread, const Word& word) {
  const auto newest = std::find_if(thread.buffer.rbegin(), thread.buffer.rend(),
                                   [&](const Store& store) { return store.word == &word; });
  return newest != thread.buffer.rend() ? newest->bits : word.bits_;
}

void Machine::flush(std::size_t thread) {
  std::vector<Store>& buffer = threads_[thread].buffer;
  const Store& oldest = buffer.front();
  if (oldest.word != nullptr) oldest.word->bits_ = oldest.bits;
  trace_.push_back({thread, "has its oldest store reach", oldest.word});
  if (oldest.is_commit) threads_[thread].last_commit_flush = search_.length() - 1;
  buffer.erase(buffer.begin());
  threads_[thread].last_flush = search_.length() - 1;
}

// The operating system

// An unlock has no place, so that the search only asks who locks first.
void Machine::lock(laneway::detail::platform::Mutex& mutex) {
  const auto is_free = [&] { return mutex.is_held.bits_ == 0; };
  const Condition condition = is_free;
  take_step({.verb = "locks",
             .step = {.place = &mutex.is_held, .writes = true, .waits = true},
             .condition = &condition,
             .met_at = &mutex.unlocked_at});
  use(mutex.is_held);
  mutex.is_held.bits_ = 1;
}

void Machine::unlock(laneway::detail::platform::Mutex& mutex) {
  take_step({"unlocks", {}, running_});
  use(mutex.is_held);
  mutex.is_held.bits_ = 0;
  if (racing_) mutex.unlocked_at = search_.length() - 1;
}

void Machine::drain() { take_step({"drains its buffer", {}, running_}); }

// Only a sleep with no timeout needs to be woken. Any other may as well end when the word changes.
void Machine::sleep(const Word& word, std::uint64_t expected, laneway::Duration timeout) {
  Thread& thread = self();
  if (timeout != laneway::Duration::max()) {
    drain();
    const auto is_over = [&] { return word.bits_ != expected || timeout <= laneway::Duration(); };
    const Condition condition = is_over;
    take_step({"naps on", {.place = &word, .waits = true}, {}, &condition, timeout});
    return;
  }
  take_step({"joins futex", {futex_of(&word), true}, running_});
  thread.asleep_on = &word;
  if (load(word) == expected) {
    const auto is_woken = [&] { return thread.asleep_on == nullptr; };
    const Condition condition = is_woken;
    take_step({"leaves futex", {.place = futex_of(&word), .waits = true}, {}, &condition});
  }
}

void Machine::wake(const Word* word) {
  if (model_.bug == Bug::wake_up_is_lost) return;
  take_step({"wakes futex", {futex_of(word), true}, running_});
  for (Thread& thread : threads_) {
    if (thread.asleep_on == word) thread.asleep_on = nullptr;
  }
}

// A loop that tries for a lock, or that has gone on for long, ends only when what it reads changes.
void Machine::back_off(int attempts) {
  Thread& thread = self();
  if (attempts < 100 && !thread.has_exchanged) return spin();
  const Word& word = *thread.last_read;
  const auto has_changed = [&, old = seen_by(thread, word)] {
    return seen_by(thread, word) != old;
  };
  const Condition condition = has_changed;
  take_step({"sees a change in", {.place = &word, .waits = true}, {}, &condition});
  thread.last_read = &word;
  thread.spins = true;
}

// Taking turns

// Returns when the step is to take effect.
void Machine::take_step(const Intent& intent) {
  if (!racing_) {
    if (intent.condition != nullptr && !(*intent.condition)()) fail("deadlock");
    return;
  }
  Thread& thread = self();
  thread.intent = intent;
  thread.last_read = nullptr;
  thread.has_exchanged = false;
  thread.looks.clear();
  thread.has_looked_up_cpu = false;
  pass_turn();
}

void Machine::pass_turn() {
  for (;;) {
    const Search::Offers offers = collect_offers();
    if (std::none_of(offers.begin(), offers.end(), [](const auto& offer) { return offer; })) break;
    if (search_.length() == most_steps) fail("livelock");
    const std::optional<Actor> actor = search_.choose(offers);
    if (!actor) fail("the scenario is not deterministic");
    if (*actor < most_threads) {
      trace_.push_back({*actor, threads_[*actor].intent.verb, offers[*actor]->place});
      return switch_to(*actor);
    }
    flush(*actor - most_threads);
  }
  for (const Thread& thread : threads_) {
    if (thread.task != nullptr) fail("deadlock");
  }
  switch_to(director);
}

Search::Offers Machine::collect_offers() {
  Search::Offers offers;
  bool any = false;
  std::optional<std::size_t> first_to_time_out;
  laneway::Duration shortest = laneway::Duration::max();
  for (std::size_t index = 0; index < most_threads; ++index) {
    const Thread& thread = threads_[index];
    if (!thread.buffer.empty()) {
      const Store& oldest = thread.buffer.front();
      offers[buffer_of(index)] = {
          .place = oldest.word, .writes = true, .follows = oldest.issued_at};
      any = true;
    }
    if (thread.task == nullptr) continue;
    const Intent& intent = thread.intent;
    const Thread* drained = intent.empty_buffer_of ? &threads_[*intent.empty_buffer_of] : nullptr;
    if (drained != nullptr && !drained->buffer.empty()) continue;
    const Thread* interrupted = intent.commits_out_of ? &threads_[*intent.commits_out_of] : nullptr;
    if (interrupted != nullptr && std::ranges::any_of(interrupted->buffer, &Store::is_commit))
      continue;
    if (intent.condition == nullptr || (*intent.condition)()) {
      offers[index] = intent.step;
      if (drained != nullptr) offers[index]->follows = drained->last_flush;
      if (interrupted != nullptr) offers[index]->follows = interrupted->last_commit_flush;
      if (intent.met_at != nullptr) offers[index]->follows = *intent.met_at;
      any = true;
    } else if (intent.timeout < shortest) {
      shortest = intent.timeout;
      first_to_time_out = index;
    }
  }
  if (!any && first_to_time_out) {
    time_slept_ += shortest;
    offers[*first_to_time_out] = threads_[*first_to_time_out].intent.step;
  }
  return offers;
}

void Machine::switch_to(std::size_t thread) {
  const std::size_t from = std::exchange(running_, thread);
  if (from != thread) swapcontext(&fibers_[from].context, &fibers_[thread].context);
}

// The fronts that scenarios and atomics use.

Exploration explore(const Model& model, const Scenario& scenario) {
  return Machine(model).explore(scenario);
}

Exploration explore_everywhere(Model model, const Scenario& scenario) {
  Exploration all;
  const auto add = [&](const std::string& setting) {
    if (!all.failure.empty()) return;
    Exploration found = explore(model, scenario);
    all.schedules += found.schedules;
    all.outcomes.merge(found.outcomes);
    all.failure = found.failure;
    if (!found.failure.empty()) all.steps = setting + '\n' + found.steps;
    if (!model.upset) all.upsets = found.upsets;
  };
  add("on a CPU each");
  for (const Upset& upset : all.upsets) {
    model.upset = upset;
    add(fmt::format("thread {} {} at its moment {}", upset.thread,
                    upset.kind == Upset::Kind::migration ? "migrates" : "is preempted",
                    upset.moment));
  }
  model.upset.reset();
  model.shares_one_cpu = true;
  add("on one CPU");
  return all;
}

void race(std::initializer_list<Task> tasks) { exploring->race(tasks); }
void as_thread(std::size_t thread, const Task& task) { exploring->as_thread(thread, task); }
void as_preempted_thread(std::size_t thread, const Task& task) {
  exploring->as_preempted_thread(thread, task);
}
void put_on_cpu(std::size_t thread, std::uint32_t cpu) { exploring->put_on_cpu(thread, cpu); }
laneway::Duration time_slept() { return exploring->time_slept(); }

void expect(bool holds, std::string_view what) {
  if (!holds) exploring->fail(what);
}

std::uint64_t Word::load() const noexcept { return exploring->load(*this); }
void Word::retire() noexcept { exploring->retire(*this); }

void Word::store(std::uint64_t bits, std::memory_order order) noexcept {
  exploring->store(*this, bits, order);
}

std::uint64_t Word::exchange(std::uint64_t bits, const std::uint64_t* expected) noexcept {
  return exploring->exchange(*this, bits, expected);
}

std::uint64_t Word::add(std::uint64_t amount, std::uint64_t mask) noexcept {
  return exploring->add(*this, amount, mask);
}

}  // namespace interleaving

// What the headers in seam/ declare, on the simulated machine.

#include "laneway/detail/base/platform.h"

#include <cstdio>
#include <cstdlib>

#include "machine.h"

namespace laneway::detail {

using interleaving::Machine;

namespace restartable {

std::uint32_t current_cpu() noexcept {
  return platform::register_for_restarts() ? platform::current_cpu() : unknown_cpu;
}

// A sequence whose checks fail is only loads, so it does not begin until they have passed once.
template <class Check>
bool increment_if(Atomic<std::uint64_t>& word, Check check) {
  if (!check(word.load())) return false;
  Machine::current().begin_sequence();
  const std::uint64_t seen = word.load();
  return check(seen) && Machine::current().commit(word.word(), seen + 1);
}

bool increment_even(Atomic<std::uint64_t>& word, std::uint32_t cpu, std::uint64_t value,
                    const Atomic<std::uint64_t>& bound) noexcept {
  const bool checks_cpu = Machine::current().model().bug != interleaving::Bug::cpu_is_not_checked;
  if (current_cpu() != cpu && checks_cpu) return false;
  return increment_if(word,
                      [&](std::uint64_t seen) { return seen % 2 == 0 && value < bound.load(); });
}

bool increment(Atomic<std::uint64_t>& word, const Atomic<std::uint64_t>& bound) noexcept {
  return platform::register_for_restarts() &&
         increment_if(word, [&](std::uint64_t /*seen*/) { return bound.load() != 0; });
}

}  // namespace restartable

namespace platform {

void Mutex::lock() noexcept { Machine::current().lock(*this); }
void Mutex::unlock() noexcept { Machine::current().unlock(*this); }

std::uint32_t cpu_count() noexcept { return interleaving::most_threads; }
std::uint32_t current_cpu() noexcept { return Machine::current().look_up_cpu(); }
std::uintptr_t this_thread_id() noexcept { return Machine::current().thread() + 2; }

void wait_on(Atomic<std::uint32_t>& word, std::uint32_t expected, Duration timeout) noexcept {
  Machine::current().sleep(word.word(), expected, timeout);
}

void wake_one(Atomic<std::uint32_t>* word) noexcept { Machine::current().wake(&word->word()); }
void relax() noexcept { Machine::current().spin(); }
void back_off(int attempts) noexcept { Machine::current().back_off(attempts); }

bool register_for_restarts() noexcept { return Machine::current().model().is_tuned; }
bool restart_all() noexcept { return Machine::current().restart_all(); }

Deliveries*& current_deliveries() noexcept { return Machine::current().deliveries(); }

}  // namespace platform
}  // namespace laneway::detail

// The C library's name for a failed `assert`. One in the scheduler then shows its schedule.
// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" void __assert_fail(const char* text, const char* file, unsigned line,
                              const char* /*function*/) noexcept {
  if (interleaving::Machine::is_exploring()) interleaving::Machine::current().fail(text);
  std::fprintf(stderr, "%s:%u: %s\n", file, line, text);
  std::abort();
}

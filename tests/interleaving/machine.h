#pragma once

#include <ucontext.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "explorer.h"
#include "laneway/detail/base/platform.h"
#include "search.h"

namespace interleaving {

/// A multiprocessor with total store order, as x86 has, on which a `Search` decides every turn.
///
/// Threads are fibers. A store goes into its thread's buffer, and reaches memory in a later step of
/// its own. Outside a race there is one thread, and everything takes effect at once.
class Machine {
 public:
  explicit Machine(const Model& model);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  /// The one that is exploring.
  static Machine& current();
  static bool is_exploring();

  Exploration explore(const Scenario& scenario);
  void race(std::initializer_list<Task> tasks);
  void as_thread(std::size_t thread, const Task& task);
  [[noreturn]] void fail(std::string_view what);

  // Memory

  std::uint64_t load(const Word& word);
  void store(Word& word, std::uint64_t bits, std::memory_order order);
  std::uint64_t exchange(Word& word, std::uint64_t bits, const std::uint64_t* expected);
  std::uint64_t add(Word& word, std::uint64_t amount, std::uint64_t mask);
  void retire(Word& word);

  // CPUs and restartable sequences; see cpus.cc.

  void put_on_cpu(std::size_t thread, std::uint32_t cpu) { threads_[thread].cpu = cpu; }
  std::uint32_t look_up_cpu();
  void as_preempted_thread(std::size_t thread, const Task& task);
  void begin_sequence();
  /// Stores, unless the sequence has been abandoned. Returns whether it did.
  bool commit(Word& word, std::uint64_t bits);
  bool restart_all();

  // The operating system

  void lock(laneway::detail::platform::Mutex& mutex);
  void unlock(laneway::detail::platform::Mutex& mutex);
  void sleep(const Word& word, std::uint64_t expected, laneway::Duration timeout);
  void wake(const Word* word);
  /// A second look at an unchanged word shows nothing new, so it is not a step.
  void spin() { self().spins = true; }
  /// Spins, or blocks until the word that this thread read last has changed.
  void back_off(int attempts);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] std::size_t thread() const { return running_; }
  [[nodiscard]] laneway::Duration time_slept() const { return time_slept_; }
  laneway::detail::Deliveries*& deliveries() { return self().deliveries; }

 private:
  using Condition = absl::FunctionRef<bool()>;

  /// The scenario's own thread.
  static constexpr std::size_t director = most_threads;
  static constexpr std::size_t most_steps = 5000;
  static constexpr std::size_t stack_size = std::size_t{256} << 10U;

  struct Fiber {
    void prepare(void (*entry)());

    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(stack_size);
  };

  using Look = std::pair<const Word*, std::uint64_t>;

  struct Store {
    Word* word;  ///< Null once that is destroyed.
    std::uint64_t bits;
    std::size_t issued_at;
    bool is_commit = false;
  };

  /// A thread's next step, and what that waits for.
  struct Intent {
    const char* verb = "starts";
    Step step{};
    std::optional<std::size_t> empty_buffer_of{};
    const Condition* condition = nullptr;
    laneway::Duration timeout = laneway::Duration::max();
    /// Where the step that meets the condition is noted, if it has no place of its own.
    const std::optional<std::size_t>* met_at = nullptr;
    std::optional<std::size_t> commits_out_of{};
  };

  struct Thread {
    const Task* task = nullptr;  ///< Null unless it is in a race.
    Intent intent;
    std::vector<Store> buffer;
    std::optional<std::size_t> last_flush;
    std::optional<std::size_t> last_commit_flush;
    const Word* last_read = nullptr;
    bool has_exchanged = false;  ///< That is how it read `last_read`.
    bool spins = false;
    /// What it has loaded since it last did anything else.
    std::vector<Look> looks;
    bool has_looked_up_cpu = false;  ///< Since its last step.
    std::uint32_t cpu = 0;
    bool is_abandoned = false;     ///< Its latest sequence.
    std::array<int, 2> moments{};  ///< By `Upset::Kind`.
    const Word* asleep_on = nullptr;
    laneway::detail::Deliveries* deliveries = nullptr;
  };

  struct Trace {
    Actor actor;
    const char* verb;
    const void* place;
  };

  Thread& self() { return threads_[running_]; }
  [[nodiscard]] static std::uint64_t seen_by(const Thread& thread, const Word& word);
  void use(const Word& word);
  void begin_exchange(Word& word);
  void drain();
  bool is_upset_now(Upset::Kind kind);
  void migrate();
  void interrupt(std::size_t thread, bool drains);
  void spread_threads();
  void take_step(const Intent& intent);
  void pass_turn();
  Search::Offers collect_offers();
  void flush(std::size_t thread);
  void switch_to(std::size_t thread);

  const Model model_;
  Search search_;
  Exploration result_;
  const Scenario* scenario_ = nullptr;
  ucontext_t explorer_{};
  std::array<Fiber, most_threads + 1> fibers_;

  // Of this run.
  std::array<Thread, most_threads + 1> threads_;
  /// For each CPU, the threads that have begun a sequence there and not left.
  std::array<std::bitset<most_threads>, most_threads> residents_;
  std::size_t running_ = director;
  bool racing_ = false;
  bool has_abandoned_ = false;
  laneway::Duration time_slept_{};
  std::vector<Trace> trace_;
};

}  // namespace interleaving

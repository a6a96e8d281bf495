#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "simulation/model.h"
#include "simulation/referee.h"
#include "simulation/workload.h"
#include "support/one_cpu.h"
#include "support/rig.h"

namespace laneway::test {

/// Takes random steps on one scheduler and on the model, with the referee watching each. The seed
/// decides everything. With LANEWAY_TRACE=1 it prints what it does.
class Simulation {
 public:
  Simulation(std::uint64_t seed, const Features& features, bool use_membarrier, Coverage& coverage);
  ~Simulation();

  /// Alternates between overload and calm, for about this many steps.
  void run(std::uint64_t steps);
  /// Lets every waiter finish, and checks that nothing is left.
  void drain();

 private:
  struct Seat {
    std::uint64_t job = 0;  // Zero while the seat is free.
    Slot slot;
    std::optional<Waiter> waiter;
  };

  void busy_step();
  void calm_step();
  void rare_step();
  void arrive(Query query);
  void yield();
  void judge_arrival(Seat& seat, Job job, bool may_wait, std::optional<Slot> answer);
  void start_subquery();
  void release(Seat& seat);
  void leave_queue();
  void cancel_by_id();
  void resize_memory();
  void advance(Duration step);
  void reconfigure(const Config& config);
  void set_state(State state);
  void set_pressure(MemoryPressure pressure);
  void judge_step();

  Options options(bool use_membarrier);
  void furnish(Seat& seat);
  template <class Condition>
  Seat* any_seat(Condition suits);
  Seat* any_runner();
  [[nodiscard]] bool is_tracing() const {
    return first_traced_ && model_.arrivals() + 1 >= *first_traced_;
  }
  void trace_model() const;
  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const;

  const std::optional<std::uint64_t> first_traced_ = setting("LANEWAY_TRACE");
  const Features features_;
  std::vector<Event> events_;
  Workload workload_;
  Model model_;
  Referee referee_;
  Rig rig_;
  /// Each processor has its own shard, so a run repeats only if the kernel does not choose them.
  OnOneCpu cpu_;
  std::uint64_t steps_ = 0;
  int stretches_ = 0;
  Query last_query_;
  std::vector<Ending> endings_;
  std::deque<Seat> seats_;
  const bool uses_handles_;
};

}  // namespace laneway::test

#include "postgres/backend/own_desk.h"

#include <chrono>
#include <cstdint>

#include "postgres/backend/admission.h"

namespace laneway::postgres {
namespace {

Desk* taken_desk = nullptr;

// A FATAL error comes here without unwinding the stack.
void leave_desk(int /*code*/, Datum /*argument*/) {
  end_statement(Ending::failed);
  const DeskLock lock(*taken_desk);
  taken_desk->pid = 0;
  taken_desk->latch = nullptr;
  taken_desk->inquiry.is_open = false;
}

bool look(absl::FunctionRef<bool(Desk&)> is_done) {
  const DeskLock lock(*taken_desk);
  return is_done(*taken_desk);
}

/// Counts seconds in which this process ran and the worker did not, so that a pause of the whole
/// machine is not taken for the worker's.
class Silence {
 public:
  explicit Silence(TimePoint now) : next_look_(now + step) {}

  bool is_too_long(TimePoint now) {
    if (now >= next_look_) {
      next_look_ = now + step;
      const std::uint64_t rounds = office->rounds;
      steps_ = rounds == std::exchange(rounds_, rounds) ? steps_ + 1 : 0;
      // A postmaster of version 15 that hears of the worker's exit just before it sleeps does not
      // start the next until something else wakes it.
      if (steps_ > 0) SendPostmasterSignal(PMSIGNAL_BACKGROUND_WORKER_CHANGE);
    }
    return steps_ >= 5;
  }

  static constexpr std::chrono::milliseconds step{1000};

 private:
  TimePoint next_look_;
  std::uint64_t rounds_ = office->rounds;
  int steps_ = 0;
};

}  // namespace

Desk& own_desk() {
  if (taken_desk != nullptr) return *taken_desk;
  before_shmem_exit(leave_desk, 0);
  taken_desk = &office->desks[static_cast<std::size_t>(number_of(MyProc))];
  const DeskLock lock(*taken_desk);
  taken_desk->pid = MyProcPid;
  taken_desk->latch = MyLatch;
  return *taken_desk;
}

void check_client() {
  if (MyProcPort == nullptr || pq_check_connection()) return;
  ClientConnectionLost = true;
  InterruptPending = true;
  CHECK_FOR_INTERRUPTS();
}

bool await_worker(absl::FunctionRef<bool(Desk&)> is_done) {
  constexpr int events = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH;
  const std::uint32_t event = queue_wait_event();
  Silence silence(clock_now());
  while (!look(is_done)) {
    if (office->is_silent) return false;
    if (silence.is_too_long(clock_now())) {
      if (!office->is_silent.exchange(true)) {
        ereport(LOG, errmsg("laneway: the worker does not answer, so statements run unlimited"));
      }
      return false;
    }
    const int woken_by = WaitLatch(MyLatch, events, Silence::step.count(), event);
    ResetLatch(MyLatch);
    if ((woken_by & WL_TIMEOUT) != 0) check_client();
    CHECK_FOR_INTERRUPTS();
  }
  return true;
}

}  // namespace laneway::postgres

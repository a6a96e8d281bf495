#include "postgres/worker/process.h"

#include <chrono>
#include <exception>
#include <thread>

#include "postgres/office.h"
#include "postgres/worker/worker.h"

namespace laneway::postgres {
namespace {

// A worker that fails as it starts must not keep the postmaster forking.
void pace_restarts() {
  std::this_thread::sleep_until(office->worker_started.load() + std::chrono::milliseconds(100));
  office->worker_started = clock_now();
}

void sleep_until(TimePoint due) {
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(due - clock_now());
  if (wait.count() > 0) {
    WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, wait.count(),
              PG_WAIT_EXTENSION);
  }
}

[[noreturn]] void serve() {
  office->worker_latch = MyLatch;
  // Never destroyed: that would refuse the waiters, whom the next worker takes over.
  Worker worker;
  while (ShutdownRequestPending == 0) {
    if (ConfigReloadPending != 0) {
      ConfigReloadPending = 0;
      ProcessConfigFile(PGC_SIGHUP);
      worker.reload();
    }
    sleep_until(worker.do_round());
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();  // DROP DATABASE waits until every process has been here.
  }
  worker.save();
  proc_exit(1);  // After 0 it would not be started again.
}

}  // namespace

extern "C" PGDLLEXPORT void laneway_worker_main(Datum /*argument*/) {
  ExitOnAnyError = true;
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  pqsignal(SIGINT, SIG_IGN);
  BackgroundWorkerUnblockSignals();
  pace_restarts();
  // To no database. It puts the worker in pg_stat_activity.
  BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
  // An abort would restart the whole server.
  std::set_terminate([] {
    ereport(FATAL, errmsg("laneway: the worker met an exception, as for lack of memory"));
  });
  serve();
}

void register_worker() {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_ConsistentState;
  worker.bgw_restart_time = 0;
  strlcpy(worker.bgw_name, "laneway worker", sizeof worker.bgw_name);
  strlcpy(worker.bgw_type, "laneway worker", sizeof worker.bgw_type);
  strlcpy(worker.bgw_library_name, "laneway", sizeof worker.bgw_library_name);
  strlcpy(worker.bgw_function_name, "laneway_worker_main", sizeof worker.bgw_function_name);
  RegisterBackgroundWorker(&worker);
}

}  // namespace laneway::postgres

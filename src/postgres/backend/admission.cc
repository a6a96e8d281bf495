#include "postgres/backend/admission.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <utility>

#include "laneway/loan.h"
#include "postgres/backend/encoding.h"
#include "postgres/backend/giving_way.h"
#include "postgres/backend/identity.h"
#include "postgres/backend/own_desk.h"

namespace laneway::postgres {
namespace {

/// The statements that the worker has let run on a pool, and that need not ask while it has a slot.
class Permits {
 public:
  /// The pool for the desk's statement, if any.
  [[nodiscard]] PoolId pool_for(const Desk& desk) const {
    const Permit& permit = permits_[desk.statement.query_id % permits_.size()];
    const double cost = desk.statement.cost;
    const bool is_covered =
        permit.is_for(desk) && permit.least.cost <= cost && cost <= permit.most_cost;
    return is_covered ? permit.pool : PoolId();
  }

  // Strategies compare a cost with thresholds, so those between two that agree go the same way.
  void add(const Desk& desk) {
    const Statement& statement = desk.statement;
    Permit& permit = permits_[statement.query_id % permits_.size()];
    if (!permit.is_for(desk) || permit.pool != desk.pool) {
      permit = {desk.pool, desk.identity_version, statement, statement.cost};
    }
    permit.least.cost = std::min(permit.least.cost, statement.cost);
    permit.most_cost = std::max(permit.most_cost, statement.cost);
  }

 private:
  struct Permit {
    [[nodiscard]] bool is_for(const Desk& desk) const {
      const Statement& statement = desk.statement;
      return identity_version == desk.identity_version && least.query_id == statement.query_id &&
             least.width == statement.width && least.command == statement.command;
    }

    PoolId pool;
    std::uint64_t identity_version = 0;
    Statement least;
    double most_cost = 0;
  };

  std::array<Permit, 509> permits_{};
};

/// This process's CPU time. Reading it enters the kernel's scheduler, and doing so twice for each
/// point read would cost a tenth of their rate.
class CpuMeter {
 public:
  /// It may be up to 5 ms old.
  Duration reading(TimePoint now) {
    if (now - read_at_ > std::chrono::milliseconds(5)) read(now);
    return used_;
  }

  /// Since the last `reading`. A very quick statement is taken to have computed throughout.
  Duration used_in(Duration run_time, TimePoint now) {
    if (run_time < std::chrono::microseconds(200)) return run_time;
    const Duration before = used_;
    read(now);
    return std::min(used_ - before, run_time);
  }

 private:
  void read(TimePoint now) {
    used_ = cpu_time_of(0);
    read_at_ = now;
  }

  Duration used_{};
  TimePoint read_at_{};
};

Permits permits;
CpuMeter cpu_meter;
Identity own_identity;
bool has_new_identity = true;
/// The desk may have no room for another run.
bool is_backlogged = true;
/// Set from the start of a statement to its end.
Desk* busy_desk = nullptr;

// An exception must not reach PostgreSQL's frames, nor a longjmp leave a string behind.
std::array<char, 512> message_of(const Rejection& rejection) noexcept {
  std::array<char, 512> text{};
  try {
    rejection.message().copy(text.data(), text.size() - 1);
  } catch (const std::bad_alloc&) {
    to_string(rejection.reason()).copy(text.data(), text.size() - 1);
  }
  // A config's names need not be in the database's encoding.
  clean_for_database(text.data());
  return text;
}

[[noreturn]] void raise_refusal(const Rejection& rejection) {
  const auto retry = rejection.retry_after();
  ereport(ERROR,
          errcode(retry ? ERRCODE_INSUFFICIENT_RESOURCES : ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
          errmsg("laneway: %s", message_of(rejection).data()),
          retry ? errhint("Try again in %lld ms.", static_cast<long long>(retry->count())) : 0);
}

/// Waits for the worker to take the desk's runs, or drops them if it is silent.
void make_room(Desk& desk) {
  const auto is_clear = [](Desk& own) {
    own.awaits_collection = !own.runs.view().empty();
    if (own.awaits_collection) ring_own_desk();
    return !own.awaits_collection;
  };
  if (INTERRUPTS_CAN_BE_PROCESSED()) await_worker(is_clear);
  const DeskLock lock(desk);
  desk.runs.clear();
  is_backlogged = false;
  if (!std::exchange(has_new_identity, false)) return;
  desk.identity = own_identity;
  ++desk.identity_version;
}

/// Call under the desk's lock.
void open_statement(Desk& desk, Stage stage, TimePoint now) {
  ++desk.serial;
  desk.stage = stage;
  desk.since = now;
  busy_desk = &desk;
  give_way_while(&desk.gives_way);
}

Stage post(Desk& desk, const Statement& statement) {
  // One that has written holds row locks, which those ahead of it may need.
  const bool may_wait =
      !TransactionIdIsValid(GetTopTransactionIdIfAny()) && INTERRUPTS_CAN_BE_PROCESSED();
  const TimePoint now = clock_now();
  const Duration cpu_before = cpu_meter.reading(now);
  desk.rows.store(0, std::memory_order_relaxed);
  const DeskLock lock(desk);
  desk.statement = statement;
  desk.cpu_before = cpu_before;
  desk.has_queued = desk.is_serial = false;
  desk.helpers.clear();
  desk.helpers_cpu = {};
  const PoolId pool = may_wait ? permits.pool_for(desk) : PoolId();
  const bool borrows = pool.number != 0 && office->pools[pool.index].take(pool.number);
  desk.pool = borrows ? pool : PoolId();
  open_statement(desk, borrows ? Stage::borrowing : may_wait ? Stage::asking : Stage::unasked, now);
  return desk.stage;
}

struct Answer {
  std::optional<Rejection> refusal;
  bool has_queued = false;
  bool is_serial = false;
};

Answer take_answer(Desk& desk) {
  const DeskLock lock(desk);
  if (desk.stage == Stage::refused) return {desk.verdict};
  if (desk.stage == Stage::borrowing) permits.add(desk);
  if (desk.stage == Stage::asking) {
    // The worker is silent. When it is back, it sees one statement withdrawn and another running.
    open_statement(desk, Stage::unasked, clock_now());
    flag_own_desk();
    desk.has_queued = true;
  }
  return {std::nullopt, desk.has_queued, desk.is_serial};
}

Desk* leaders_desk() {
  const PGPROC* leader = MyProc->lockGroupLeader;
  return leader != nullptr ? &office->desks[static_cast<std::size_t>(number_of(leader))] : nullptr;
}

}  // namespace

Workers begin_statement(const Statement& statement, std::string_view text) {
  Desk& desk = own_desk();
  refresh(own_identity, text, has_new_identity);
  if (has_new_identity || is_backlogged) make_room(desk);
  const Stage stage = post(desk, statement);
  if (stage == Stage::unasked) flag_own_desk();
  if (stage != Stage::asking) return Workers::as_planned;
  ring_own_desk();
  await_worker([](const Desk& own) { return own.stage != Stage::asking; });
  const Answer answer = take_answer(desk);
  if (answer.refusal) raise_refusal(*answer.refusal);
  // Otherwise a write would still commit, long after its client had given up.
  if (answer.has_queued) check_client();
  return answer.is_serial ? Workers::none : Workers::as_planned;
}

void report_rows(std::int64_t rows) {
  if (busy_desk != nullptr) busy_desk->rows.store(rows, std::memory_order_relaxed);
}

std::optional<Rejection> end_statement(Ending ending) {
  if (busy_desk == nullptr) return std::nullopt;
  Desk& desk = *std::exchange(busy_desk, nullptr);
  give_way_while(nullptr);
  std::optional<Rejection> stop;
  Stage stage{};
  bool gave_way = false;
  std::size_t backlog = 0;
  {
    const DeskLock lock(desk);
    stage = std::exchange(desk.stage, Stage::idle);
    if (stage == Stage::borrowing) office->pools[desk.pool.index].put(desk.pool.number);
    gave_way = desk.gives_way && desk.gives_way.exchange(false);
    if (std::exchange(desk.is_stopped, false)) stop = desk.verdict;
    if (stage != Stage::asking && stage != Stage::refused) {
      const TimePoint now = clock_now();
      const Duration run_time = now - desk.since;
      desk.runs.add({.serial = desk.serial,
                     .statement = desk.statement,
                     .run_time = run_time,
                     .cpu_time = cpu_meter.used_in(run_time, now) + desk.helpers_cpu,
                     .rows = desk.rows.load(std::memory_order_relaxed),
                     .pool = stage == Stage::borrowing ? desk.pool : PoolId(),
                     .failed = ending == Ending::failed});
    }
    backlog = desk.runs.view().size();
  }
  is_backlogged = backlog == desk.runs.capacity;
  if (stage == Stage::running || stage == Stage::asking || backlog == desk.runs.capacity / 2) {
    ring_own_desk();
  } else if (stage == Stage::unasked) {
    flag_own_desk();
  }
  if (gave_way) restore_time_slice(MyProcPid);
  if (stop) {
    // The signal was sent under the lock, so it is delivered before this returns.
    sigset_t mask;
    sigprocmask(SIG_BLOCK, nullptr, &mask);
  }
  return stop;
}

void raise_stop(const Rejection& stop) {
  QueryCancelPending = false;
  ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("laneway: %s", message_of(stop).data()));
}

void begin_helping() {
  Desk* desk = leaders_desk();
  if (desk == nullptr) return;
  const DeskLock lock(*desk);
  if (desk->stage == Stage::idle) return;
  give_way_while(&desk->gives_way);
  desk->helpers.add(MyProcPid);
  if (desk->gives_way) lengthen_time_slice(MyProcPid);
}

void end_helping() {
  Desk* desk = leaders_desk();
  if (desk == nullptr) return;
  const DeskLock lock(*desk);
  desk->helpers.erase_if([](pid_t helper) { return helper == MyProcPid; });
  desk->helpers_cpu += cpu_time_of(0);
}

}  // namespace laneway::postgres

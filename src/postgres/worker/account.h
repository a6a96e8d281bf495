#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>

#include "laneway/query_scheduler.h"
#include "postgres/desk.h"
#include "postgres/worker/caller.h"
#include "postgres/worker/lender.h"
#include "postgres/worker/widths.h"

namespace laneway::postgres {

/// How often the worker looks at loans and at statements that have just started. One that has not
/// asked gets a slot of its own only once it is this old; most end sooner, and are counted in
/// batches.
inline constexpr std::chrono::milliseconds tick{10};

/// What the scheduler holds for one desk, which it keeps in step with that desk.
///
/// It calls the scheduler only with the desk unlocked, because any such call may come back to any
/// account, to answer its waiter or recall a loan. By then the backend may have moved on, so each
/// write to the desk first checks the serial.
class Account {
 public:
  /// A statement, as its desk showed it.
  struct Sighting {
    std::uint64_t serial = 0;
    Statement statement;
    TimePoint since{};
    PoolId pool;
  };

  Account(Desk& desk, QueryScheduler& scheduler, Lender& lender, Widths& widths);

  /// Settles the statements that have ended, and gives a slot to one that has run without since
  /// `charge_before`. Returns when the backend asked, if it needs `decide`, and otherwise `never`.
  TimePoint collect(TimePoint charge_before);
  void decide();

  /// Applies the rules to what runs. Returns when to look again.
  TimePoint watch(TimePoint now);

  /// For a pool that has been closed: reports what has run on it, and returns what still does,
  /// which has to be adopted.
  std::optional<Sighting> leave(PoolId pool);
  /// Claims a loan of `pool` for it if there is one, and otherwise forces it.
  void adopt(const Sighting& running, LoanPool* pool);

  /// Whether it has to be watched even while nothing is lent.
  [[nodiscard]] bool is_active() const { return is_running() || is_waiting() || is_owing_; }
  [[nodiscard]] bool has_permits() const { return has_permits_; }
  [[nodiscard]] bool is_running() const { return static_cast<bool>(slot_); }
  [[nodiscard]] bool is_waiting() const { return waiter_.is_waiting(); }
  /// Starts the waiter past its limits.
  void force() { waiter_.force(); }

  [[nodiscard]] const Caller& caller() const { return caller_; }
  [[nodiscard]] Query query_for(const Statement& statement) const;
  /// These two are of the statement that waits or runs.
  [[nodiscard]] const Statement& statement() const { return current_.statement; }
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  using Runs = decltype(Desk::runs);

  [[nodiscard]] Sighting sight() const {
    return {desk_.serial, desk_.statement, desk_.since, desk_.pool};
  }
  [[nodiscard]] bool shows(std::uint64_t serial, Stage stage) const {
    return desk_.serial == serial && desk_.stage == stage;
  }

  void settle(std::span<const Run> runs, bool may_lend);
  void finish(Slot slot, const Run& run, bool may_lend);
  void let_go();
  bool try_pool(const Query& query);
  void submit(const Query& query, bool has_queued);
  void answer(Slot slot, bool has_queued);
  void govern(TimePoint now);
  void review_permit();

  Desk& desk_;
  QueryScheduler& scheduler_;
  Lender& lender_;
  Widths& widths_;
  Caller caller_;

  /// The latest statement that has had `slot_` or `waiter_`.
  Sighting current_;
  Slot slot_;
  Waiter waiter_;
  /// Whether it came by its slot in its turn.
  bool has_asked_ = false;
  bool is_serial_ = false;
  Usage usage_;
  TimePoint next_signal_{};
  /// What `collect` last saw asking.
  Sighting asking_;
  /// It last saw a statement that was too young for a slot.
  bool is_owing_ = false;
  bool has_permits_ = false;
};

}  // namespace laneway::postgres

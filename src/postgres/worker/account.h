#pragma once

#include <chrono>
#include <cstdint>
#include <span>

#include "laneway/query_scheduler.h"
#include "postgres/desk.h"
#include "postgres/worker/caller.h"
#include "postgres/worker/widths.h"

namespace laneway::postgres {

/// How often the worker looks at loans and at statements that have just started.
inline constexpr std::chrono::milliseconds tick{10};

/// What the scheduler holds for one desk, which it keeps in step with that desk.
///
/// It calls the scheduler only with the desk unlocked, because any such call may come back to any
/// account, to answer its waiter or recall its loan. By then the backend may have moved on, so each
/// write to the desk first checks the serial.
class Account {
 public:
  Account(Desk& desk, QueryScheduler& scheduler, Widths& widths);

  /// Settles the statements that have ended, and charges one that has run uncharged since
  /// `charge_before`. Returns when the backend asked, if it needs `decide`, and otherwise `never`.
  TimePoint collect(TimePoint charge_before);
  void decide();

  /// Looks at what runs, and ends a loan that is idle or in long use. Returns when to look again.
  TimePoint watch(TimePoint now);

  /// Ends any loan. A statement that runs on it gets its room.
  void recall();

  [[nodiscard]] bool is_active() const {
    return is_running() || is_waiting() || loan_ || is_owing_;
  }
  [[nodiscard]] bool is_running() const { return static_cast<bool>(slot_); }
  [[nodiscard]] bool is_waiting() const { return waiter_.is_waiting(); }
  /// Starts the waiter past its limits.
  void force() { waiter_.force(); }

  [[nodiscard]] const Caller& caller() const { return caller_; }
  /// These two are of the statement that waits or runs.
  [[nodiscard]] const Statement& statement() const { return current_.statement; }
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  /// A statement, as its desk showed it.
  struct Sighting {
    std::uint64_t serial = 0;
    Statement statement;
    TimePoint since{};
    bool is_borrowing = false;
  };
  using Runs = decltype(Desk::runs);

  [[nodiscard]] Sighting sight() const { return {desk_.serial, desk_.statement, desk_.since}; }
  [[nodiscard]] bool shows(std::uint64_t serial, Stage stage) const {
    return desk_.serial == serial && desk_.stage == stage;
  }
  Query query_for(const Statement& statement);

  void settle(std::span<const Run> runs);
  void finish(Slot slot, const Run& run, bool may_lend);
  void let_go();
  void adopt(const Sighting& running);
  void submit(const Query& query);
  void answer(Slot slot);
  void govern(TimePoint now);

  Desk& desk_;
  QueryScheduler& scheduler_;
  Widths& widths_;
  Caller caller_;

  /// The latest statement that has had `slot_` or `waiter_`.
  Sighting current_;
  Slot slot_;
  Waiter waiter_;
  /// Whether it came by its slot in its turn.
  bool has_asked_ = false;
  Usage usage_;
  TimePoint next_signal_{};
  /// What `collect` last saw asking.
  Sighting asking_;
  /// It last saw a statement that was too young to charge.
  bool is_owing_ = false;

  Loan loan_;
  std::uint64_t loan_number_ = 0;
  TimePoint loan_used_{};
};

}  // namespace laneway::postgres

#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <stop_token>
#include <utility>

#include "laneway/query.h"
#include "laneway/slot.h"

namespace laneway {

namespace detail {
struct Ticket;
}

/// Room that stays charged between the queries of a borrower that cannot call the scheduler, such
/// as another process; see `QueryScheduler::lend`.
///
/// The borrower runs one query at a time on it, of those that it `covers`, and the host reports
/// each afterwards. Snapshots count it as one running query. The caller owns it, and may use it for
/// loan after loan. It may outlive its scheduler. Its members are for one thread at a time, and
/// that includes those which `on_recall` calls.
class Loan {
 public:
  /// `on_recall` should end the loan: by `give_back` if the borrower is idle, or else by `claim`.
  /// It is called once for each loan, outside the lock, by the thread that needs the room or has
  /// changed the terms. A newcomer on that thread is decided afterwards; any other query finds the
  /// room in use until then. It must not throw. If the loan has just been ended, it finds this
  /// empty.
  explicit Loan(std::function<void()> on_recall) noexcept : on_recall_(std::move(on_recall)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  /// Blocks while `on_recall` runs on another thread, as `std::stop_callback` does, and so does
  /// `lend`. Call neither under a lock that `on_recall` takes.
  ~Loan() {
    registration_.reset();
    give_back();
  }

  explicit operator bool() const noexcept { return room_ != nullptr; }

  /// Whether the query would take the same path and need the same room. If that changes, the loan
  /// is recalled: at once for a new config, and by the next `report` for a shape that is relearned.
  [[nodiscard]] bool covers(const Query& query) const;

  /// Counts a query that has run on it, as if it had just been released. Rules do not act on it.
  void report(const Query& query, Duration run_time, const Usage& usage = {}, bool failed = false);

  /// Ends the loan, and gives its room to the query that has been running on it for `age`. Claim
  /// any that runs for long, so that rules, trials and listings reach it. Empty if the loan was.
  Slot claim(const Query& query, Duration age);

  /// Does nothing if it is empty. May run the callbacks of waiters that get the room.
  void give_back() noexcept;

 private:
  friend class QueryScheduler;

  using Recall = std::reference_wrapper<const std::function<void()>>;

  const std::function<void()> on_recall_;
  std::optional<std::stop_callback<Recall>> registration_;
  detail::Ticket* room_ = nullptr;
};

/// For where `Slot::try_checkpoint` advises a query in another process to give way: a long time
/// slice lets threads that wake preempt its thread at once. It does nothing before Linux 6.12, or
/// to another user's thread.
void lengthen_time_slice(pid_t thread) noexcept;
/// Gives it the kernel's default.
void restore_time_slice(pid_t thread) noexcept;

}  // namespace laneway

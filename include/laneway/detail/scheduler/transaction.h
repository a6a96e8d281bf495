#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "laneway/detail/scheduler/audit.h"
#include "laneway/detail/scheduler/core.h"

namespace laneway::detail {

class Transaction;

/// Starts waiters until none fits; see waiting.h.
inline void dispatch(Transaction& txn);

/// One event under the scheduler's lock. As it ends it dispatches, lets go of the lock, and then
/// sends what was decided. A function that takes one may use `books`.
class Transaction {
 public:
  enum class Kind : std::uint8_t {
    changes,
    only_looks,  ///< It frees no room, so it neither dispatches nor runs callbacks.
  };

  static constexpr std::size_t pieces_in_a_breath = 256;

  explicit Transaction(Core& of, Kind kind = Kind::changes) ABSL_NO_THREAD_SAFETY_ANALYSIS
      : core(of),
        books(of.books),
        ledger(books.ledger),
        now(books.ticker),
        kind_(kind) {
    begin();
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { end(); }

  /// A long job calls this for each small piece of its work. When that has added up to about 100
  /// microseconds, the job has to `breathe`.
  bool is_out_of_breath(std::size_t pieces = 1) noexcept {
    return (pieces_ += pieces) >= pieces_in_a_breath;
  }

  /// Ends this transaction, runs `meanwhile` and lets other threads in, and begins another.
  template <class Work>
  void breathe(Work meanwhile) {
    // A callback may destroy the `QueryScheduler`.
    if (!alive_) alive_ = core.shared_from_this();
    end();
    meanwhile();
    core.mutex.let_others_in(stretch_);
    begin();
    stretch_ = core.mutex.begin_stretch();
    pieces_ = 0;
  }

  void breathe() {
    breathe([] {});
  }

  void pace(std::size_t pieces) {
    if (is_out_of_breath(pieces)) breathe();
  }

  /// Visits each item of a roster, which costs `pieces`, and breathes between them as needed.
  template <class Item, class Tag, class Visit>
  void walk(Roster<Item, Tag>& roster, std::size_t pieces, Visit visit) {
    typename Roster<Item, Tag>::Walk walk(roster);
    while (Item* item = walk.step()) {
      visit(*item);
      pace(pieces);
    }
  }

  /// For a caller that will try again, and so must not meet a callback that destroys the scheduler.
  /// Returns false.
  bool give_up() noexcept {
    kind_ = Kind::only_looks;
    return false;
  }

  /// For an event whose result has to include the waiters that it starts.
  void dispatch_for_the_last_time() {
    dispatch(*this);
    kind_ = Kind::only_looks;
  }

  /// For cluster leases, which go by the steady clock whatever clock the host has.
  TimePoint steady_time() { return core.clock ? books.ticker.now() : now(); }

  Core& core;
  Books& books;
  Ledger& ledger;
  Now now;
  Outbox outbox;

 private:
  void begin() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    const TimePoint time = core.host_time();
    core.mutex.lock();
    ++books.transactions;
    books.latest_time = std::max(books.latest_time, time);
    now = Now(books.ticker, books.latest_time);
  }

  void end() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (kind_ == Kind::changes) dispatch(*this);
    ledger.return_to_pools();
    audit(ledger, now, kind_ == Kind::changes);
    const Outbox::CurrentDeliveries current_deliveries = core.current_deliveries;
    core.mutex.unlock();
    outbox.send(current_deliveries);
  }

  Kind kind_;
  std::size_t pieces_ = 0;
  /// Unset until the first breath, so that a short transaction reads no clock for it.
  std::optional<Mutex::Stretch> stretch_;
  std::shared_ptr<Core> alive_;
};

}  // namespace laneway::detail

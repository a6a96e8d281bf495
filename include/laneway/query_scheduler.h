#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "laneway/listing.h"
#include "laneway/loan.h"
#include "laneway/options.h"
#include "laneway/query.h"
#include "laneway/slot.h"
#include "laneway/snapshot.h"
#include "laneway/waiter.h"

namespace laneway {

namespace detail {

/// Whether a query needs one slot on the path that its priority picks, and no record of its own, as
/// those that share a `Seat` must. It is one sum, so that it is one branch.
inline bool is_plain(const Query& query) noexcept {
  const auto slots = static_cast<std::uint32_t>(query.slots);
  return (((slots - 1) | static_cast<std::uint32_t>(query.bypass)) | query.lane.size() |
          query.group.size() | query.id.size() | static_cast<std::uint64_t>(query.memory.count()) |
          reinterpret_cast<std::uintptr_t>(query.parent)) == 0;
}

}  // namespace detail

/// Decides which query runs now, which waits and which is refused.
///
/// Every member may be called from any thread, and from strategies, callbacks and observers. None
/// but `acquire`, `yield` and `drain` waits for a query. The destructor closes the scheduler;
/// slots, waiters and threads that are already waiting may outlive it. It never stops a running
/// query, and it does not carry over into the child of a `fork`.
class QueryScheduler {
 public:
  static absl::StatusOr<std::unique_ptr<QueryScheduler>> create(const Config& config,
                                                                Options options = {});

  QueryScheduler(const QueryScheduler&) = delete;
  QueryScheduler& operator=(const QueryScheduler&) = delete;
  ~QueryScheduler();

  // Admission

  /// Never waits.
  [[gnu::always_inline]] Slot try_acquire(const Query& query = {}) {
    if (detail::Seat* seat = take_seat(query)) return seated(*seat, query);
    return detail::SlotAccess::wrap(try_slowly(query));
  }

  /// Blocks the thread for as long as the query may wait.
  [[gnu::always_inline]] Slot acquire(const Query& query = {}) {
    if (detail::Seat* seat = take_seat(query)) return seated(*seat, query);
    return detail::SlotAccess::wrap(acquire_slowly(query, nullptr, nullptr));
  }

  /// The same, but a stop request ends the wait with `Reason::cancelled`.
  Slot acquire(const Query& query, const std::stop_token& stop) {
    if (detail::Seat* seat = stop.stop_requested() ? nullptr : take_seat(query)) {
      return seated(*seat, query);
    }
    return detail::SlotAccess::wrap(acquire_slowly(query, &stop, nullptr));
  }

  /// Returns an immediate decision, in which case the waiter's callback is not called. Returns
  /// nothing if the query was queued; the callback may then run even before this returns. A waiter
  /// that is still waiting for another query gives that wait up.
  [[nodiscard]] std::optional<Slot> submit(const Query& query, Waiter& waiter) {
    if (detail::Seat* seat = waiter.is_free() ? take_seat(query) : nullptr) {
      return seated(*seat, query);
    }
    return submit_slowly(query, waiter, nullptr);
  }

  /// Gives up `slot` and queues its query again, in one step. It keeps its id, its age and its stop
  /// signal. Work that is under way is not lost to a full queue, a `reject` limit or a dropped
  /// group, but the wait can still time out or be cancelled.
  Slot yield(Slot slot, const Query& query, const std::stop_token& stop = {});
  [[nodiscard]] std::optional<Slot> yield(Slot slot, const Query& query, Waiter& waiter);

  /// Starts a query that must not wait, or that has been running for `age` already. It is charged
  /// as any other, even past its limits, which then drain. It is refused only if it is invalid or
  /// has no path, if the scheduler is closed, or by a quarantine if it has yet to run.
  Slot force(const Query& query, Duration age = {});

  /// Releases `slot`, but keeps its room charged as `loan`, and ends any loan that was there. False
  /// if the room is needed, or its path has a rate, a quota, a cap, a lease or an automatic limit.
  bool lend(Slot slot, Loan& loan);

  /// A handle for `Query::lane` or `Query::group`. It is valid as long as the scheduler, and keeps
  /// following the name through every reconfigure.
  absl::StatusOr<Name> lane(std::string_view name);
  absl::StatusOr<Name> group(std::string_view name);

  // Control

  /// Swaps the whole config in one step, or changes nothing if it is invalid or the scheduler is
  /// closed. Counts and places survive. A dropped lane or group refuses newcomers, and its queries
  /// finish under its old limit. On success `on_swapped` is called first of all host code, so a
  /// host can let go of a lock of its own before the callbacks of the admitted waiters run. With a
  /// coordinator it waits for the cluster to store the config's cluster-wide limits, or fails.
  absl::Status reconfigure(const Config& config, const std::function<void()>& on_swapped = {});

  /// Ends the waits of the queries with this id, and signals those that run. Returns how many,
  /// leaving out those that were signalled before.
  std::size_t cancel(std::string_view id);
  /// Signals the queries with an id that have run for at least `age`. Returns how many.
  std::size_t cancel_overdue(Duration age);

  /// Adds an entry to the watch list, or replaces that of its fingerprint. It is an error if the
  /// fingerprint is zero, or if it moves queries to a lane that is not in the config.
  absl::Status quarantine(Quarantine entry);
  /// Returns whether it was in quarantine.
  bool lift_quarantine(std::uint64_t fingerprint);

  /// What has been learned of shapes and automatic limits, as text for the host to keep.
  [[nodiscard]] std::string save_learned() const;
  /// Adds that to what is known. It is an error, and changes nothing, if the text is damaged or
  /// nothing in the config learns.
  absl::Status load_learned(std::string_view saved);

  /// Admits nothing but bypass queries until `resume`. Queries may wait for that.
  void pause();
  /// Ends a pause or a drain.
  void resume();
  /// Refuses newcomers until `resume`, and blocks until nothing runs or waits. False on timeout.
  [[nodiscard]] bool drain(Timeout timeout);
  /// Refuses the waiters and everything after them, for good. Running queries go on.
  void close();

  void set_memory_pressure(MemoryPressure pressure);

  // Inspection

  [[nodiscard]] Snapshot snapshot(SnapshotOptions options = {}) const;
  [[nodiscard]] Config config() const;

  /// The first `most` waiters, in order.
  [[nodiscard]] std::vector<WaitingQuery> waiting(std::size_t most = 1000) const;
  /// The running queries that have an id and are at least `min_age` old, oldest first.
  [[nodiscard]] std::vector<RunningQuery> running(Duration min_age = {}) const;

  /// By fingerprint. Empty unless the config learns.
  [[nodiscard]] std::vector<LearnedShape> shapes() const;

  /// The watch list, by fingerprint.
  [[nodiscard]] std::vector<Quarantine> quarantined() const;

  /// Runs the strategies and selectors, and admits nothing.
  [[nodiscard]] absl::StatusOr<Classification> classify(const Query& query) const;

  /// The time on this scheduler's clock, for `Query::deadline`.
  [[nodiscard]] TimePoint now() const;
  /// When a waiter next times out or a rate next lets one start; `never` if neither will.
  [[nodiscard]] TimePoint next_deadline() const;

 private:
  explicit QueryScheduler(Options options);

  [[nodiscard, gnu::always_inline]] detail::Seat* take_seat(const Query& query) const noexcept {
    const std::uint32_t cpu = detail::restartable::current_cpu();
    if (cpu >= row_count_ || !detail::is_plain(query)) return nullptr;
    detail::Seat* seat = rows_[cpu][query.priority < 0 ? 1 : 0].find_vacant();
    return seat != nullptr && seat->take(cpu, query.cost) ? seat : nullptr;
  }

  static Slot seated(detail::Seat& seat, const Query& query) noexcept {
    Slot slot;
    detail::SlotAccess::admit(slot, seat, query.priority);
    return slot;
  }

  detail::Answer try_slowly(const Query& query);
  detail::Answer acquire_slowly(const Query& query, const std::stop_token* stop, Slot* yielded);
  std::optional<Slot> submit_slowly(const Query& query, Waiter& waiter, Slot* yielded);

  /// One for each processor, unless seats cannot be taken by restartable sequences.
  detail::SeatRow* rows_ = nullptr;
  std::uint32_t row_count_ = 0;
  std::shared_ptr<detail::Core> core_;
};

}  // namespace laneway

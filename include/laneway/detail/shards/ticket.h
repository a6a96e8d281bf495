#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "laneway/detail/base/hash.h"
#include "laneway/detail/base/now.h"
#include "laneway/detail/learning/backlog.h"
#include "laneway/detail/limits/credit.h"
#include "laneway/detail/rules/watch.h"
#include "laneway/detail/shards/query_copy.h"
#include "laneway/detail/shards/seat.h"
#include "laneway/query.h"
#include "laneway/slot.h"

namespace laneway::detail {

class Loans;
class Patrol;
struct ById;
struct Core;
struct OnRoute;
struct Path;
struct Route;
struct Wait;

/// A query's id and user, in memory that the next query uses again.
class Label {
 public:
  [[nodiscard]] bool empty() const noexcept { return id_size_ == 0; }
  [[nodiscard]] std::string_view id() const noexcept { return {text_.data(), id_size_}; }
  [[nodiscard]] std::string_view user() const noexcept {
    return {text_.data() + id_size_, empty() ? 0 : user_size_};
  }

  void set(std::string_view id, std::string_view user) {
    id_size_ = id.size();
    user_size_ = std::min(user.size(), max_name_size);
    if (text_.size() < id_size_ + user_size_) [[unlikely]]
      text_.resize(2 * (id_size_ + user_size_));
    std::copy_n(id.data(), id_size_, text_.data());
    std::copy_n(user.data(), user_size_, text_.data() + id_size_);
  }

  void clear() noexcept { id_size_ = 0; }

 private:
  std::vector<char> text_;
  std::size_t id_size_ = 0;
  std::size_t user_size_ = 0;
};

/// The one record of a query, from its first admission to its last release. It is guarded by its
/// home shard while it has a `route`, and otherwise by the scheduler's lock; a shard's ticket
/// becomes and stops being spare under that shard.
struct alignas(64) Ticket : Signals,
                            Hook<OnRoute>,
                            Hook<ById>,
                            Hook<Backlog>,
                            Hook<Patrol>,
                            Hook<Loans> {
  enum class Stage : std::uint8_t { spare, waiting, running, on_loan };

  Ticket(Core& owner, Shard* shard, std::size_t index) noexcept
      : core(owner), home(shard), place(index) {}

  void move_to(Seat& in_row) noexcept {
    seat = &in_row;
    seat->ticket = this;
  }

  void describe(const Query& query, bool is_observed) {
    if (!query.id.empty()) [[likely]]
      label.set(query.id, query.user);
    fingerprint = query.fingerprint;
    takes_grant = query.memory == Bytes();
    names_lane = !query.lane.empty();
    if (is_observed) [[unlikely]]
      keep_for_observer(query);
  }

  [[gnu::noinline]] void keep_for_observer(const Query& query) {
    asked ? asked->assign(query) : void(asked = std::make_unique<QueryCopy>(query));
    waited = waited_to_start = {};
  }

  /// Returns whether the caller's was the last slot to share it.
  bool leave() noexcept {
    if (subqueries.load(std::memory_order_acquire) == 0) [[likely]]
      return true;
    if (subqueries.fetch_add(-1, std::memory_order_acq_rel) > 0) return false;
    subqueries.store(0, std::memory_order_relaxed);
    return true;
  }

  /// How long it has held a slot, if it `is_timed` and running.
  [[nodiscard]] Duration run_time(TimePoint now) const noexcept {
    return ran_before + std::max(now - resumed, Duration());
  }

  /// One that was not being timed counts from now.
  void become_governed(Now& now) noexcept {
    if (!std::exchange(is_timed, true)) started = resumed = now();
    has_extras = true;
    has_watch.store(true, std::memory_order_release);
  }

  /// For one that had been running for `age` when it started here.
  void backdate(Duration age, Now& now) noexcept {
    constexpr Duration century = std::chrono::hours(24 * 36'525);
    is_timed = has_extras = true;
    ran_before = std::clamp(age, Duration(), century);
    resumed = now();
    started = resumed - ran_before;
  }

  // A rule can move a query while its holder looks at its path.
  void set_path(Path& next) noexcept {
    std::atomic_ref(path).store(&next, std::memory_order_release);
  }
  const Path& path_for_holder() noexcept {
    return *std::atomic_ref(path).load(std::memory_order_acquire);
  }

  void clear() noexcept {
    stage = Stage::spare;
    has_started = false;
    label.clear();
    if (!has_extras && !is_cancelled.load(std::memory_order_relaxed) &&
        !has_failed.load(std::memory_order_relaxed)) [[likely]]
      return;
    has_extras = bypasses = false;
    ran_before = {};
    stop.reset();
    watch.clear();
    for (Atomic<bool>* flag : {&is_cancelled, &has_failed, &has_watch}) {
      change(*flag, false);
    }
  }

  Seat own_seat{.ticket = this};
  Seat* seat = &own_seat;
  Core& core;
  /// Null for the scheduler's own.
  Shard* const home;
  /// In its pool.
  const std::size_t place;
  /// Set while it runs on its home's credit. Publishes nothing.
  Atomic<Route*> route{nullptr};
  /// The slots that share it, less one. Publishes the others' work to the last to `leave`.
  Atomic<std::int32_t> subqueries{0};
  int priority = 0;
  Stage stage = Stage::spare;
  bool has_started = false;
  bool is_timed = false;
  bool takes_grant = false;
  bool names_lane = false;
  /// It counts in `bypassing`, and takes no room.
  bool bypasses = false;
  /// One of `bypasses`, `ran_before`, `stop` and `watch` is set.
  bool has_extras = false;

  Path* path = nullptr;
  Demand demand;
  /// Its own, even where `demand` has none because the path has no budget.
  double cost = 0;
  Label label;
  std::uint64_t fingerprint = 0;
  /// Its first admission, its latest, and how long it ran before that.
  TimePoint started;
  TimePoint resumed;
  Duration ran_before{};
  Ticket* next_spare = nullptr;

  /// For a seat in a row: whether it is on offer, and what `turns` was when it was last counted.
  bool is_offered = false;
  std::uint64_t counted_turns = 1;

  /// Set while it waits.
  Wait* wait = nullptr;
  Seconds forecast{};
  /// Set while it counts in a `Backlog`.
  std::optional<Backlog::Tier> tier;
  std::optional<std::stop_source> stop;
  /// Set once it `is_cancelled`.
  Rejection stop_reason;
  Watch watch;

  /// These three are kept only for an observer.
  std::unique_ptr<QueryCopy> asked;
  Duration waited{};
  Duration waited_to_start{};
};

inline Ticket& ticket_of(Seat* seat) noexcept { return static_cast<Ticket&>(*seat->ticket); }
inline Ticket& ticket_of(const Slot& slot) noexcept { return ticket_of(SlotAccess::seat_of(slot)); }

inline void give_to(Slot& slot, const Ticket& ticket, int priority) noexcept {
  SlotAccess::admit(slot, *ticket.seat, priority);
}

/// Keeps released tickets for the next queries, so that a warm scheduler allocates nothing.
class TicketPool {
 public:
  TicketPool(Core& core, Shard* home) noexcept : core_(core), home_(home) {}

  Ticket& take() {
    if (spare_ == nullptr) [[unlikely]]
      return make();
    return *std::exchange(spare_, spare_->next_spare);
  }

  void put_back(Ticket& ticket) noexcept { ticket.next_spare = std::exchange(spare_, &ticket); }

  [[gnu::noinline]] Ticket& make() {
    marks_.push_back(0);
    return all_.emplace_back(core_, home_, all_.size());
  }

  /// Lets `find` find a ticket by this id, which is not empty.
  void note_id(const Ticket& ticket, std::string_view id) noexcept {
    marks_[ticket.place] = mark_of(id);
  }

  /// The first place from `place` on whose ticket may have this id. Any may, if that is empty.
  [[nodiscard]] std::size_t find(std::string_view id, std::size_t place) const noexcept {
    return id.empty() ? place : marks_.find(mark_of(id), place);
  }

  /// Spare ones too. Each keeps its index.
  [[nodiscard]] std::pmr::deque<Ticket>& all() noexcept { return all_; }

 private:
  // Every query with an id pays for this, so it looks only at the ends, where most ids differ.
  static char8_t mark_of(std::string_view id) noexcept {
    const auto [first, last] = ends_of(id);
    return static_cast<char8_t>(mix(mix(first) ^ last));
  }

  Ticket* spare_ = nullptr;
  /// One for each ticket.
  std::u8string marks_;
  Core& core_;
  Shard* home_;
  /// Whichever threads made them, they lie together, on few pages.
  std::pmr::monotonic_buffer_resource memory_{4 * sizeof(Ticket), std::pmr::new_delete_resource()};
  std::pmr::deque<Ticket> all_{&memory_};
};

}  // namespace laneway::detail

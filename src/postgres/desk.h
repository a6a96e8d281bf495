#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "laneway/query.h"
#include "laneway/rejection.h"
#include "laneway/slot.h"
#include "postgres/pool.h"
#include "postgres/server.h"

// What a backend and the worker share. A desk holds the backend's present state, not messages, so
// either side can stop at any point and the other can still tell what should be charged.
//
//   backend:  idle -> asking, unasked, borrowing      any -> idle
//   worker:   asking -> running, borrowing, refused   unasked, borrowing -> running
namespace laneway::postgres {

/// The same in every process.
inline TimePoint clock_now() { return std::chrono::steady_clock::now(); }

/// What a process has used in all; 0 means this one. It is zero if the process has gone.
Duration cpu_time_of(pid_t process);

/// The start of a text, by value.
template <std::size_t Capacity>
class Text {
 public:
  void assign(std::string_view text) { size_ = text.copy(bytes_.data(), Capacity); }
  /// Changes nothing, and returns false, if that does not fit.
  bool append(std::string_view text) {
    if (text.size() > Capacity - size_) return false;
    size_ += text.copy(bytes_.data() + size_, text.size());
    return true;
  }
  /// Returns whether it was different.
  bool update(std::string_view text) {
    if (view() == text.substr(0, Capacity)) return false;
    assign(text);
    return true;
  }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::size_t size_ = 0;
  std::array<char, Capacity> bytes_;
};

/// A few values, by value.
template <class Item, std::size_t Capacity>
class Few {
 public:
  static constexpr std::size_t capacity = Capacity;

  /// Does nothing if it is full.
  void add(const Item& item) {
    if (size_ < Capacity) items_[size_++] = item;
  }
  template <class Predicate>
  void erase_if(Predicate is_meant) {
    const auto first = items_.begin();
    size_ = static_cast<std::size_t>(std::remove_if(first, first + size_, is_meant) - first);
  }
  void clear() { size_ = 0; }
  [[nodiscard]] std::span<const Item> view() const { return {items_.data(), size_}; }

 private:
  std::size_t size_ = 0;
  std::array<Item, Capacity> items_;
};

inline constexpr int most_text_size = 2048;

/// All that decides a statement's path, apart from its `Statement`.
struct Identity {
  pid_t pid = 0;
  Oid role = InvalidOid;
  int priority = 0;
  Text<NAMEDATALEN> user;
  Text<NAMEDATALEN> database;
  Text<NAMEDATALEN> application;
  Text<max_name_size> group;
  Text<max_name_size> lane;
  /// The names of the roles that `role` is a member of, each followed by a zero byte.
  Text<8192> memberships;
  /// The statement's own, if `Office::needs_text`.
  Text<most_text_size> text;
};

struct Statement {
  std::uint64_t query_id = 0;
  double cost = 0;
  /// The processes that its plan asks for.
  int width = 1;
  CommandTag command = CMDTAG_UNKNOWN;

  friend bool operator==(const Statement&, const Statement&) = default;
};

enum class Stage : std::uint8_t {
  idle,
  asking,
  refused,    ///< `Desk::verdict` says why.
  unasked,    ///< It could not wait, and the worker has yet to charge it.
  borrowing,  ///< It runs on a slot of `Desk::pool`.
  running,    ///< The worker holds a slot for it.
};

/// A statement that has ended.
struct Run {
  [[nodiscard]] Usage usage() const { return {.rows = rows, .cpu_time = cpu_time}; }

  std::uint64_t serial = 0;
  Statement statement;
  Duration run_time{};
  Duration cpu_time{};
  std::int64_t rows = 0;
  /// Set if it was borrowing as it ended.
  PoolId pool;
  bool failed = false;
};

enum class Topic : std::uint8_t { limits, waiting, running, shapes, status, metrics };

/// A backend reads a report from the worker, a piece at a time.
struct Inquiry {
  bool is_open = false;
  /// Counts the requests, so that the answer to one that was cancelled is not taken for the next.
  std::uint64_t number = 0;
  Topic topic = Topic::limits;
  /// Where the piece starts. A worker that does not have the report starts it again from zero.
  std::size_t offset = 0;
  std::size_t whole_size = 0;
  Text<8192> piece;
};

/// One for each process number. `lock` guards all but `rows`. Nothing that waits, or can raise an
/// error, is done under it, and nobody holds two.
struct Desk {
  /// Call under the lock.
  void wake() const {
    if (latch != nullptr) SetLatch(latch);
  }

  LWLock lock;
  /// Zero once the backend has left, after which it is neither woken nor signalled.
  pid_t pid = 0;
  Latch* latch = nullptr;

  /// Counts this desk's statements, through all of its backends. The rest is about the latest.
  std::uint64_t serial = 0;
  Stage stage = Stage::idle;
  Statement statement;
  /// Set if it started on a loan.
  PoolId pool;
  /// When it asked or, once it runs, started.
  TimePoint since{};
  /// It got its answer only after a wait in the queue.
  bool has_queued = false;
  /// It was given one slot, on the terms that it starts no parallel workers.
  bool is_serial = false;
  Duration cpu_before{};
  /// Its parallel workers that still run, and what the others used.
  Few<pid_t, 64> helpers;
  Duration helpers_cpu{};
  /// It is written under the lock, and its scans read it without.
  std::atomic<bool> gives_way = false;
  /// The worker has sent it a cancel, and `verdict` says why.
  bool is_stopped = false;
  Rejection verdict;
  /// Only a figure: it publishes nothing.
  std::atomic<std::int64_t> rows = 0;

  /// Those that the worker has yet to take. The identity changes only while there are none.
  Few<Run, 256> runs;
  bool awaits_collection = false;
  std::uint64_t identity_version = 0;
  Identity identity;

  Inquiry inquiry;
};

class DeskLock {
 public:
  explicit DeskLock(Desk& desk) : desk_(desk) { LWLockAcquire(&desk.lock, LW_EXCLUSIVE); }
  DeskLock(const DeskLock&) = delete;
  DeskLock& operator=(const DeskLock&) = delete;
  ~DeskLock() { LWLockRelease(&desk_.lock); }

 private:
  Desk& desk_;
};

}  // namespace laneway::postgres

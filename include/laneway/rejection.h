#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace laneway {

/// A copy of a name that needs no allocation and outlives what it names. A name that is too long
/// keeps its two ends, with "..." between them.
class ShortName {
 public:
  static constexpr std::size_t capacity = 64;

  constexpr ShortName() = default;
  explicit ShortName(std::string_view name) noexcept;

  [[nodiscard]] std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  std::array<char, capacity> text_{};
  std::uint8_t size_ = 0;
};

/// Why a query was refused, or told to stop.
enum class Reason : std::uint8_t {
  none,             ///< It was not.
  full,             ///< A limit had no room, and the query could not wait.
  queue_full,       ///< A limit's queue had no room.
  timed_out,        ///< It waited as long as it may.
  too_late,         ///< It would wait too long to meet its deadline; see `Config::refuse_late`.
  rate_limited,     ///< A limit's rate was used up, and the query could not wait.
  over_quota,       ///< A limit's quota was used up, and the query could not wait.
  quarantined,      ///< Its fingerprint is in quarantine; `limit_name()` is the cause.
  runaway,          ///< It was told to stop by the rule that `limit_name()` is the name of.
  paused,           ///< The scheduler or a limit was paused, and the query could not wait.
  memory_pressure,  ///< The host reported critical pressure, and the query could not wait.
  cluster_outage,   ///< A cluster-wide limit could not be reached while the query could wait.
  no_lease,         ///< A cluster-wide limit may have room, but the query could not wait for it.
  too_many_groups,  ///< Its group would pass `Config::max_template_groups`.
  too_large,        ///< It needs more slots or memory than a limit can ever give it.
  unknown_lane,
  unknown_group,
  invalid_query,  ///< A field is out of range; `limit_name()` is that field.
  cancelled,
  closed,  ///< The scheduler is closed or draining.
};
inline constexpr std::size_t reason_count = static_cast<std::size_t>(Reason::closed) + 1;

enum class LimitKind : std::uint8_t {
  total,
  lane,
  group,
  lane_in_group,  ///< One of `WorkloadGroup::lanes`. Its name is the group's, a slash and the
                  ///< lane's.
};

/// What a limit counts.
enum class Resource : std::uint8_t { slots, memory, cost, queue, threads };

/// Who is to have the room that a limit has, and does not give.
enum class KeptFor : std::uint8_t { nobody, earlier_query, reserve };

/// The enumerator's own name, such as "queue_full".
std::string_view to_string(Reason reason) noexcept;
std::string_view to_string(LimitKind kind) noexcept;
std::string_view to_string(Resource resource) noexcept;

/// How full a limit was, in slots, bytes, units of cost, waiters or the host's threads.
struct Fullness {
  Resource resource = Resource::slots;
  /// For `Reason::too_large`, what the query asked for.
  std::int64_t used = 0;
  std::int64_t capacity = 0;
  KeptFor kept_for = KeptFor::nobody;
};

/// Why a query got no slot. A self-contained value, which is turned into text only on request.
/// `<laneway/status.h>` maps it to an `absl::Status`, and lets fmt print it.
class Rejection {
 public:
  constexpr Rejection() = default;
  Rejection(Reason reason, LimitKind kind, std::string_view name, Fullness fullness = {},
            std::chrono::milliseconds retry_after = std::chrono::seconds(1)) noexcept
      : Rejection(reason, kind, ShortName(name), fullness, retry_after) {}
  Rejection(Reason reason, LimitKind kind, const ShortName& name, Fullness fullness = {},
            std::chrono::milliseconds retry_after = std::chrono::seconds(1)) noexcept
      : used_(fullness.used),
        capacity_(fullness.capacity),
        retry_after_(retry_after < Milliseconds::max() ? Milliseconds(retry_after)
                                                       : Milliseconds::max()),
        reason_(reason),
        kind_(kind),
        resource_(fullness.resource),
        kept_for_(fullness.kept_for),
        name_(name) {}

  [[nodiscard]] Reason reason() const noexcept { return reason_; }

  /// The limit that refused the query or, after a wait, the one that was holding it.
  [[nodiscard]] LimitKind limit_kind() const noexcept { return kind_; }
  /// The lane's name or the group's full name; empty for the total.
  [[nodiscard]] std::string_view limit_name() const noexcept { return name_.view(); }
  [[nodiscard]] Fullness fullness() const noexcept {
    return {resource_, used_, capacity_, kept_for_};
  }

  /// When to send the query again. Unset if that would not help.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry_after() const noexcept;

  /// 429 for no room, 503 for a timeout or a scheduler that is not admitting, 400 for a query that
  /// can never run, 499 for a cancelled one.
  [[nodiscard]] int http_status() const noexcept;

  /// Such as `lane "low" is full (8 of 8 slots in use)`. Names are escaped.
  [[nodiscard]] std::string message() const;

 private:
  using Milliseconds = std::chrono::duration<std::int32_t, std::milli>;

  std::int64_t used_ = 0;
  std::int64_t capacity_ = 0;
  Milliseconds retry_after_{};
  Reason reason_ = Reason::none;
  LimitKind kind_ = LimitKind::total;
  Resource resource_ = Resource::slots;
  KeptFor kept_for_ = KeptFor::nobody;
  ShortName name_;
};

}  // namespace laneway

#pragma once

#include <cstdint>
#include <functional>

#include "laneway/query.h"
#include "laneway/rejection.h"
#include "laneway/rule.h"
#include "laneway/slot.h"
#include "laneway/units.h"

namespace laneway {

/// One step in the life of a query. One that yields is still admitted and released only once.
struct Event {
  enum class Kind : std::uint8_t { queued, admitted, refused, released, rule_fired };

  Kind kind = Kind::queued;
  ShortName id{};
  ShortName lane{};
  ShortName group{};
  int priority = 0;
  /// Time in the queue, for `admitted` and `refused`; time since admission, for `released`; and
  /// run time, for `rule_fired`.
  Duration elapsed{};
  /// Set for `refused`, and for `released` if the query yielded and was not let back in.
  Rejection rejection{};

  /// Set for `rule_fired`. In shadow mode the action is not taken.
  ShortName rule{};
  RuleAction action = RuleAction::report;
  /// Set for `released`; see `Slot::fail`.
  bool failed = false;

  /// The query as it arrived, less its text, intervals and parent. Valid only during the call.
  /// Keeping it allocates if it has over 256 bytes of names, or over 8 tags and user groups.
  const Query* query = nullptr;
  /// These two are on the scheduler's clock.
  TimePoint arrived{};
  TimePoint time{};
  /// All its time in queues so far, yields included.
  Duration waited{};
  /// The most that its checkpoints have reported, or that was measured.
  Usage usage{};
};

/// Called for every event, on the thread that caused it and outside the scheduler's lock. It may
/// call back in, and must not throw. Events on different threads can arrive out of order.
using Observer = std::function<void(const Event&)>;

}  // namespace laneway

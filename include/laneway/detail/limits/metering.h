#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <memory>

#include "laneway/detail/base/heap.h"
#include "laneway/detail/limits/node.h"

namespace laneway::detail {

struct ByReview {
  static bool before(const Node& a, const Node& b) noexcept {
    return a.meters->review_at < b.meters->review_at;
  }
};

/// Shuts or narrows each limit that has used up a rate or a quota, and knows when that ends. A
/// limit with meters is never open.
class Metering {
 public:
  /// How far a query may get ahead of a cap before it is paused.
  static constexpr Duration cap_burst = std::chrono::milliseconds(20);

  [[nodiscard]] bool has_reviews() const noexcept { return !due_.empty(); }
  [[nodiscard]] TimePoint next_review() const noexcept {
    return due_.empty() ? never : due_.top().meters->review_at;
  }

  /// Call after the node has been sized by its spec.
  void apply(Node& node, std::int64_t processors, TimePoint now) {
    if (!node.meters) node.meters = std::make_unique<Meters>();
    Meters& meters = *node.meters;
    const Limit& limit = node.limit();

    const Rate rate = limit.rate.value_or(Rate());
    const double interval = limit.rate ? std::ceil(1e9 / rate.per_second) : 0;
    const auto starts = [interval](std::int64_t count) {
      return nanoseconds(interval * static_cast<double>(count));
    };
    meters.starts.set(interval, starts(rate.burst - 1), now, starts(rate.burst));

    const Quota quota = limit.quota.value_or(Quota());
    const Duration period = quota.period.duration();
    const auto pace = [period](std::int64_t units) {
      return units > 0 ? static_cast<double>(period.count()) / static_cast<double>(units) : 0;
    };
    const double per_query = std::floor(pace(quota.queries.value_or(0)));
    meters.queries.set(per_query, period - nanoseconds(per_query), now);
    meters.cpu.set(pace(quota.cpu_time ? quota.cpu_time->duration().count() : 0),
                   period - Duration(1), now);
    meters.bytes.set(pace(quota.bytes.value_or(Bytes()).count()), period - Duration(1), now);

    const double cpus =
        limit.max_cpu.value_or(Percent()).value() / 100 * static_cast<double>(processors);
    const auto bytes = static_cast<double>(limit.max_read_rate.value_or(Bytes()).count());
    meters.cpu_cap.set(cpus > 0 ? 1 / cpus : 0, cap_burst, now);
    meters.read_cap.set(bytes > 0 ? 1e9 / bytes : 0, cap_burst, now);
    review(node, now);
  }

  /// Counts one start. A query that has run before counts only towards a rate.
  [[gnu::noinline]] void spend_start(Node& node, bool is_first, TimePoint now) {
    // Shadow mode admits through a shut gate.
    if (node.gates.has(Gate::rate) || node.gates.has(Gate::quota)) return;
    node.meters->starts.add(1, now);
    if (is_first) node.meters->queries.add(1, now);
    review(node, now);
  }

  /// Returns how long the caps want the query to pause.
  Duration spend_use(Node& node, Duration cpu, std::int64_t bytes, TimePoint now) {
    Meters& meters = *node.meters;
    for (Meter* meter : {&meters.cpu, &meters.cpu_cap})
      meter->add(static_cast<double>(cpu.count()), now);
    for (Meter* meter : {&meters.bytes, &meters.read_cap})
      meter->add(static_cast<double>(bytes), now);
    review(node, now);
    return std::max(meters.cpu_cap.excess(now), meters.read_cap.excess(now));
  }

  /// Reviews a node whose time has come and returns it, or null.
  [[gnu::noinline]] Node* review_one(TimePoint now) {
    if (due_.empty() || next_review() > now) return nullptr;
    Node& node = due_.top();
    review(node, now);
    return &node;
  }

  /// Call before the node is freed.
  void forget(Node& node) noexcept {
    if (node.meters && std::exchange(node.meters->review_at, never) != never) due_.erase(node);
  }

 private:
  static Duration nanoseconds(double count) noexcept {
    return Timeout(std::chrono::duration<double, std::nano>(count)).duration();
  }

  void review(Node& node, TimePoint now) {
    forget(node);
    Meters& meters = *node.meters;
    const Duration for_rate = meters.starts.excess(now);
    const Duration for_quota =
        std::max({meters.queries.excess(now), meters.cpu.excess(now), meters.bytes.excess(now)});
    node.gates.set(Gate::rate, for_rate > Duration());
    node.gates.set(Gate::quota, for_quota > Duration());
    const Duration shut_for = std::max(for_rate, for_quota);
    const Duration narrow_for = narrow(node, now);
    meters.opens_at = saturating_add(now, shut_for);
    meters.review_at = saturating_add(now, shut_for > Duration() ? shut_for : narrow_for);
    if (meters.review_at != never) due_.push(node);
  }

  // Applies a soft CPU quota. Returns how long until it allows one more slot.
  static Duration narrow(Node& node, TimePoint now) noexcept {
    const std::optional<Quota>& quota = node.limit().quota;
    if (!quota || !quota->soft_cpu_time || node.most_slots <= 1) return Duration::max();
    const Meter& cpu = node.meters->cpu;
    const Duration soft =
        cpu.time_for(static_cast<double>(quota->soft_cpu_time->duration().count()));
    const Duration range = quota->period.duration() - soft;
    const Duration over = cpu.debt(now) - soft;
    node.capacity.slots = node.most_slots;
    if (over < Duration() || range <= Duration()) return Duration::max();

    const auto most = static_cast<double>(node.most_slots);
    const auto span = static_cast<double>(range.count());
    const double slots = std::clamp(
        std::floor(most * (1 - static_cast<double>(over.count()) / span)), 1.0, most - 1);
    node.capacity.slots = static_cast<std::int64_t>(slots);
    return std::max(over - nanoseconds((1 - (slots + 1) / most) * span), Duration()) + Duration(1);
  }

  Heap<Node, ByReview> due_;
};

}  // namespace laneway::detail

#pragma once

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "laneway/detail/base/utf8.h"
#include "laneway/metrics.h"

// What is exported, in whichever format.
namespace laneway::detail {

/// Infinity stands for unlimited.
using FigureValue = std::variant<std::int64_t, std::uint64_t, double>;

/// One number that every limit has.
struct Figure {
  enum class Type : std::uint8_t { gauge, counter };

  std::string_view name;
  Type type;
  std::string_view help;
  FigureValue (*read)(const LimitSnapshot&);
};

/// Counts that every limit has for each of some reasons.
struct ReasonFigure {
  std::string_view name;
  Figure::Type type;
  std::string_view help;
  std::span<const Reason> reasons;
  RefusalCounts (*read)(const LimitSnapshot&);
};

/// Every reason but `Reason::none`.
inline constexpr auto refusal_reasons = [] {
  std::array<Reason, reason_count - 1> reasons{};
  for (std::size_t i = 0; i < reasons.size(); ++i) reasons[i] = static_cast<Reason>(i + 1);
  return reasons;
}();

/// Those that `LimitSnapshot::blocked` can have.
inline constexpr std::array blocking_reasons = {
    Reason::full,   Reason::rate_limited,    Reason::over_quota,
    Reason::paused, Reason::memory_pressure, Reason::cluster_outage};

inline constexpr std::array reason_figures = {
    ReasonFigure{"blocked", Figure::Type::gauge,
                 "1 while it lets no more queries start; for a template, how many of its groups.",
                 blocking_reasons, [](const LimitSnapshot& limit) { return limit.blocked; }},
    ReasonFigure{"refused", Figure::Type::counter,
                 "Queries that never started, because of this limit or another on their path.",
                 refusal_reasons,
                 [](const LimitSnapshot& limit) { return limit.outcomes.refused; }},
    ReasonFigure{"shadow_refused", Figure::Type::counter,
                 "Queries that shadow mode would have refused.", refusal_reasons,
                 [](const LimitSnapshot& limit) { return limit.outcomes.shadow_refused; }},
};

struct TimingFigure {
  std::string_view name;
  std::string_view help;
  Histogram Timings::*histogram;
};

inline constexpr std::array timing_figures = {
    TimingFigure{"wait_seconds", "How long admitted queries waited.", &Timings::wait},
    TimingFigure{"run_seconds", "How long queries held their slots.", &Timings::run},
};

/// How many durations were at most `seconds`.
struct CumulativeBucket {
  double seconds = 0;
  std::uint64_t count = 0;
};

/// In the order of the enumerators.
inline constexpr auto state_names =
    std::to_array<std::string_view>({"open", "paused", "draining", "closed"});
inline constexpr auto pressure_names =
    std::to_array<std::string_view>({"none", "high", "critical"});
inline constexpr auto lease_state_names =
    std::to_array<std::string_view>({"joining", "held", "in_doubt", "lost"});

inline constexpr double infinite = std::numeric_limits<double>::infinity();
inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

// The size of the UTF-8 character that starts `text`, or 0 if none does.
inline std::size_t character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const std::size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  char32_t code = lead & (0x7FU >> size);
  for (const char next : text.substr(1, size - 1)) {
    if (!continues_character(next)) return 0;
    code = code << 6U | static_cast<char32_t>(next & 0x3F);
  }
  const bool is_overlong = code < (size == 4 ? 0x10000 : size == 3 ? 0x800 : 0x80);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return is_overlong || is_surrogate || code > 0x10FFFF ? 0 : size;
}

// Two names must not become one, which would repeat a series. So a bad byte keeps its value, and
// the marker for it is itself marked.
inline std::string as_utf8(std::string_view name) {
  std::string text;
  while (!name.empty()) {
    const std::size_t size = name.starts_with(replacement_character) ? 0 : character_size(name);
    if (size > 0) {
      text += name.substr(0, size);
    } else {
      text += fmt::format("{}{:02X}", replacement_character, static_cast<unsigned char>(name[0]));
    }
    name.remove_prefix(size > 0 ? size : 1);
  }
  return text;
}

inline FigureValue figure_of(FigureValue value) { return value; }
inline FigureValue figure_of(std::same_as<bool> auto flag) { return std::int64_t{flag}; }
inline FigureValue figure_of(Bytes bytes) { return bytes.count(); }

template <class Amount, bool Relative>
FigureValue figure_of(const Bound<Amount, Relative>& bound) {
  return bound.amount() ? figure_of(*bound.amount()) : infinite;
}

template <auto Member>
FigureValue read_state(const LimitSnapshot& limit) {
  return figure_of(limit.*Member);
}

template <auto Member>
FigureValue read_bound(const LimitSnapshot& limit) {
  return figure_of(limit.limit.*Member);
}

template <auto Member>
FigureValue read_outcome(const LimitSnapshot& limit) {
  return limit.outcomes.*Member;
}

inline FigureValue read_queue_bound(const LimitSnapshot& limit) {
  return figure_of(limit.queues() ? limit.limit.max_queue_size.value_or(unlimited) : QueueSize(0));
}

/// Those that have metrics. Their names are valid UTF-8, and distinct for distinct names.
inline std::vector<LabelledLimit> exported_limits(const Snapshot& snapshot) {
  std::vector<LabelledLimit> limits = labelled_limits(snapshot);
  std::erase_if(limits, [](const LabelledLimit& limit) { return !limit.has_metrics; });
  for (LabelledLimit& limit : limits) limit.name = as_utf8(limit.name);
  return limits;
}

/// The last two are only for a node of a cluster.
inline std::span<const Figure> limit_figures(const Snapshot& snapshot) {
  using enum Figure::Type;
  static constexpr auto figures = std::to_array<Figure>({
      {"running", gauge, "Queries that hold slots.", read_state<&LimitSnapshot::running>},
      {"waiting", gauge, "Queries in the queue.", read_state<&LimitSnapshot::waiting>},
      {"bypassing", gauge, "Queries that run without a slot.",
       read_state<&LimitSnapshot::bypassing>},
      {"used_slots", gauge, "Slots in use.", read_state<&LimitSnapshot::slots_in_use>},
      {"used_memory_bytes", gauge, "Memory booked.", read_state<&LimitSnapshot::memory_in_use>},
      {"used_cost", gauge, "The summed cost of running queries.",
       read_state<&LimitSnapshot::cost_in_use>},
      {"used_quota_ratio", gauge, "How much of the fullest quota is used up.",
       read_state<&LimitSnapshot::quota_used>},
      {"max_slots", gauge, "The most slots in use.", read_bound<&Limit::max_concurrency>},
      {"max_waiting", gauge, "The most queries in the queue; 0 if it refuses when full.",
       read_queue_bound},
      {"max_memory_bytes", gauge, "The memory budget.", read_bound<&Limit::max_memory>},
      {"max_cost", gauge, "The cost budget.", read_bound<&Limit::max_cost>},
      {"admitted", counter, "Queries admitted.", read_outcome<&Outcomes::admitted>},
      {"queued", counter, "Queries that had to wait.", read_outcome<&Outcomes::queued>},
      {"bypassed", counter, "Queries that bypassed admission.", read_outcome<&Outcomes::bypassed>},
      {"forced", counter, "Queries forced past a limit.", read_outcome<&Outcomes::forced>},
      {"rules_fired", counter, "Rules that fired for its queries.",
       read_outcome<&Outcomes::rules_fired>},
      {"shadow_queued", counter, "Queries that shadow mode would have queued.",
       read_outcome<&Outcomes::shadow_queued>},
      {"leased_slots", gauge, "The slots of a cluster-wide limit that this node may use.",
       read_state<&LimitSnapshot::slots_leased>},
      {"overridden", gauge, "1 if the cluster's bounds differ from those in this node's config.",
       read_state<&LimitSnapshot::is_overridden>},
  });
  return std::span(figures).first(figures.size() - (snapshot.lease_state ? 0 : 2));
}

/// The last bucket is infinite, and so counts them all.
inline std::array<CumulativeBucket, Histogram::bounds.size() + 1> cumulate(
    const Histogram& histogram) {
  std::array<CumulativeBucket, Histogram::bounds.size() + 1> buckets;
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    count += histogram.buckets[i];
    const bool is_last = i == Histogram::bounds.size();
    buckets[i] = {is_last ? infinite : std::chrono::duration<double>(Histogram::bounds[i]).count(),
                  count};
  }
  return buckets;
}

}  // namespace laneway::detail

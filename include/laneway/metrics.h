#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "laneway/snapshot.h"

// A snapshot as metrics. Groups made from a template appear only as that template's sum, but for
// the `SnapshotOptions::template_groups` that were asked for, so traffic cannot swell the output.
// In a name, each byte that is not part of a UTF-8 character becomes U+FFFD and two hex digits.
namespace laneway {

inline constexpr std::string_view prometheus_content_type =
    "text/plain; version=0.0.4; charset=utf-8";

/// A limit of a snapshot, into which it points, with the labels that its metrics have.
struct LabelledLimit {
  /// "total", "lane", "group", "template" or "from_template"; or for a lane within one of the last
  /// three, "lane_in_group", "lane_in_template" or "lane_from_template".
  std::string_view kind;
  std::string name;
  const LimitSnapshot* figures;
  /// False if it only counts towards its template's.
  bool has_metrics = true;
};

/// The total, the lanes, and each group followed by its lanes. The names are as in the snapshot.
std::vector<LabelledLimit> labelled_limits(const Snapshot& snapshot);

/// The enumerator's own name.
std::string_view to_string(State state);
std::string_view to_string(MemoryPressure pressure);

/// Prometheus's text format. It has histograms if the scheduler has `Options::record_timings`.
std::string to_prometheus(const Snapshot& snapshot);

/// The same figures as one JSON object. This one is in the library laneway::config.
std::string to_json(const Snapshot& snapshot);

}  // namespace laneway

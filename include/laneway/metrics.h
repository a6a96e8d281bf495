#pragma once

#include <string>
#include <string_view>

#include "laneway/snapshot.h"

// A snapshot as metrics. Groups made from a template appear only as that template's sum, but for
// the `SnapshotOptions::template_groups` that were asked for, so traffic cannot swell the output.
// In a name, each byte that is not part of a UTF-8 character becomes U+FFFD and two hex digits.
namespace laneway {

inline constexpr std::string_view prometheus_content_type =
    "text/plain; version=0.0.4; charset=utf-8";

/// Prometheus's text format. It has histograms if the scheduler has `Options::record_timings`.
std::string to_prometheus(const Snapshot& snapshot);

/// The same figures as one JSON object. This one is in the library laneway::config.
std::string to_json(const Snapshot& snapshot);

}  // namespace laneway

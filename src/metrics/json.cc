#include <nlohmann/json.hpp>

#include "laneway/detail/model/figures.h"
#include "laneway/metrics.h"

namespace laneway {
namespace {

// The library writes infinity as null, which is what unlimited should be.
nlohmann::ordered_json limit_metrics(const Snapshot& snapshot, const LabelledLimit& limit) {
  nlohmann::ordered_json json = {{"kind", limit.kind}, {"name", limit.name}};
  for (const detail::Figure& figure : detail::limit_figures(snapshot)) {
    std::visit([&](auto value) { json[std::string(figure.name)] = value; },
               figure.read(*limit.figures));
  }
  for (const detail::ReasonFigure& figure : detail::reason_figures) {
    auto& by_reason = json[std::string(figure.name)];
    const RefusalCounts counts = figure.read(*limit.figures);
    for (const Reason reason : figure.reasons) {
      by_reason[std::string(to_string(reason))] = counts[reason];
    }
  }
  if (!limit.figures->timings) return json;
  for (const detail::TimingFigure& figure : detail::timing_figures) {
    const Histogram& histogram = (*limit.figures->timings).*figure.histogram;
    const auto buckets = detail::cumulate(histogram);
    auto& timing = json[std::string(figure.name)];
    timing = {{"count", buckets.back().count}, {"sum", histogram.sum.count()}};
    for (const auto& [seconds, count] : buckets) {
      timing["buckets"].push_back({{"le", seconds}, {"count", count}});
    }
  }
  return json;
}

}  // namespace

std::string to_json(const Snapshot& snapshot) {
  nlohmann::ordered_json json = {{"state", to_string(snapshot.state)},
                                 {"memory_pressure", to_string(snapshot.memory_pressure)},
                                 {"shadow", snapshot.shadow}};
  if (snapshot.lease_state) {
    json["lease_state"] =
        detail::lease_state_names[static_cast<std::size_t>(*snapshot.lease_state)];
  }
  for (const LabelledLimit& limit : detail::exported_limits(snapshot)) {
    json["limits"].push_back(limit_metrics(snapshot, limit));
  }
  return json.dump();
}

}  // namespace laneway

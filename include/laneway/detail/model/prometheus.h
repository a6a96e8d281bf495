#pragma once

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <utility>

#include "absl/strings/str_replace.h"
#include "laneway/detail/base/linkage.h"
#include "laneway/detail/model/figures.h"
#include "laneway/metrics.h"

namespace laneway::detail {

inline std::string prometheus_number(FigureValue value) {
  const double* real = std::get_if<double>(&value);
  if (real != nullptr && std::isinf(*real)) return "+Inf";
  return std::visit([](auto number) { return fmt::to_string(number); }, value);
}

// The format wants all the samples of a metric together, so each metric goes through the limits.
class PrometheusWriter {
 public:
  explicit PrometheusWriter(const Snapshot& snapshot) {
    for (const LabelledLimit& limit : exported_limits(snapshot)) {
      const std::string name =
          absl::StrReplaceAll(limit.name, {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"\n", R"(\n)"}});
      limits_.push_back({fmt::format(R"(kind="{}",name="{}")", limit.kind, name), *limit.figures});
    }
  }

  void add_flag(std::string_view name, std::string_view help, bool is_set) {
    begin(name, "gauge", help);
    print("{} {:d}\n", metric_, is_set);
  }

  void add_choice(std::string_view name, std::string_view help,
                  std::span<const std::string_view> choices, std::size_t chosen) {
    begin(name, "gauge", help);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      print("{}{{{}=\"{}\"}} {:d}\n", metric_, name, choices[i], i == chosen);
    }
  }

  void add(const Figure& figure) {
    begin(figure.name, name_of(figure.type), figure.help);
    for (const auto& [labels, figures] : limits_) {
      print("{}{{{}}} {}\n", metric_, labels, prometheus_number(figure.read(figures)));
    }
  }

  // Zeros too, because rate() misses the first step of a series that starts above zero.
  void add(const ReasonFigure& figure) {
    begin(figure.name, name_of(figure.type), figure.help);
    for (const auto& [labels, figures] : limits_) {
      const RefusalCounts counts = figure.read(figures);
      for (const Reason reason : figure.reasons) {
        print("{}{{{},reason=\"{}\"}} {}\n", metric_, labels, to_string(reason), counts[reason]);
      }
    }
  }

  void add(const TimingFigure& figure) {
    begin(figure.name, "histogram", figure.help);
    for (const auto& [labels, figures] : limits_) {
      if (!figures.timings) continue;
      const Histogram& histogram = (*figures.timings).*figure.histogram;
      const auto buckets = cumulate(histogram);
      for (const auto& [seconds, count] : buckets) {
        print("{}_bucket{{{},le=\"{}\"}} {}\n", metric_, labels, prometheus_number(seconds), count);
      }
      print("{}_sum{{{}}} {}\n", metric_, labels, histogram.sum.count());
      print("{}_count{{{}}} {}\n", metric_, labels, buckets.back().count);
    }
  }

  std::string take() && { return std::move(text_); }

 private:
  struct Source {
    std::string labels;
    const LimitSnapshot& figures;
  };

  static std::string_view name_of(Figure::Type type) {
    return type == Figure::Type::counter ? "counter" : "gauge";
  }

  void begin(std::string_view name, std::string_view type, std::string_view help) {
    metric_ = fmt::format("laneway_{}{}", name, type == "counter" ? "_total" : "");
    print("# HELP {0} {1}\n# TYPE {0} {2}\n", metric_, help, type);
  }

  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
  }

  std::vector<Source> limits_;
  std::string metric_;
  std::string text_;
};

}  // namespace laneway::detail

namespace laneway {

LANEWAY_DEFINE std::vector<LabelledLimit> labelled_limits(const Snapshot& snapshot) {
  std::vector<LabelledLimit> limits{{"total", "", &snapshot.total}};
  for (const LimitSnapshot& lane : snapshot.lanes) limits.push_back({"lane", lane.name, &lane});
  for (const LimitSnapshot& group : snapshot.groups) {
    const bool is_sum = group.origin == LimitSnapshot::Origin::group_template;
    const bool is_made = group.origin == LimitSnapshot::Origin::from_template;
    const auto [kind, lane_kind] = is_sum    ? std::pair("template", "lane_in_template")
                                   : is_made ? std::pair("from_template", "lane_from_template")
                                             : std::pair("group", "lane_in_group");
    const bool has_metrics = !is_made || group.is_singled_out;
    limits.push_back({kind, group.name, &group, has_metrics});
    for (const LimitSnapshot& lane : group.lanes) {
      limits.push_back({lane_kind, group.name + '/' + lane.name, &lane, has_metrics});
    }
  }
  return limits;
}

LANEWAY_DEFINE std::string_view to_string(State state) {
  return detail::state_names[static_cast<std::size_t>(state)];
}

LANEWAY_DEFINE std::string_view to_string(MemoryPressure pressure) {
  return detail::pressure_names[static_cast<std::size_t>(pressure)];
}

LANEWAY_DEFINE std::string to_prometheus(const Snapshot& snapshot) {
  detail::PrometheusWriter writer(snapshot);
  writer.add_choice("state", "1 for the scheduler's present state.", detail::state_names,
                    static_cast<std::size_t>(snapshot.state));
  writer.add_choice("memory_pressure", "1 for the memory pressure that the host last reported.",
                    detail::pressure_names, static_cast<std::size_t>(snapshot.memory_pressure));
  writer.add_flag("shadow", "1 in shadow mode.", snapshot.shadow);
  if (snapshot.lease_state) {
    writer.add_choice("lease_state", "1 for the present state of this node's leases.",
                      detail::lease_state_names, static_cast<std::size_t>(*snapshot.lease_state));
  }
  for (const auto& figure : detail::limit_figures(snapshot)) writer.add(figure);
  for (const auto& figure : detail::reason_figures) writer.add(figure);
  if (snapshot.total.timings) {
    for (const auto& figure : detail::timing_figures) writer.add(figure);
  }
  return std::move(writer).take();
}

}  // namespace laneway

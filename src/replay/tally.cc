#include "replay/tally.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "config/effective_limits.h"
#include "config/text.h"

namespace laneway::replay {
namespace {

// `waits` may leave out the zeros, and is reordered.
WaitSummary summarize(std::vector<Duration>& waits, std::int64_t admitted) {
  if (waits.empty()) return {};
  WaitSummary summary;
  long double sum = 0;
  for (const Duration wait : waits) {
    sum += static_cast<long double>(wait.count());
    summary.max = std::max(summary.max, wait);
  }
  summary.mean = Seconds(static_cast<double>(sum / admitted / 1e9L));

  // Each call leaves the longer waits behind its own, so the next has only those to search.
  auto from = waits.begin();
  const auto percentile = [&](std::int64_t percent) {
    const std::int64_t rank = (admitted * percent + 99) / 100 - (admitted - std::ssize(waits));
    if (rank <= 0) return Duration();
    const auto wanted = waits.begin() + rank - 1;
    std::nth_element(from, wanted, waits.end());
    from = wanted;
    return *wanted;
  };
  summary.p50 = percentile(50);
  summary.p90 = percentile(90);
  summary.p99 = percentile(99);
  return summary;
}

WaitCurve curve_of(const std::vector<Duration>& waits, std::int64_t admitted) {
  std::vector<std::int64_t> counts{admitted - std::ssize(waits)};
  for (const Duration wait : waits) {
    const double decades = std::log10(static_cast<double>(wait.count()));
    const auto point = static_cast<std::size_t>(std::ceil(decades * WaitCurve::points_per_decade));
    if (point >= counts.size()) counts.resize(point + 1);
    ++counts[point];
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return {std::move(counts)};
}

}  // namespace

Tally::Tally(const QueryScheduler& scheduler, const Trace& trace)
    : scheduler_(scheduler), quarters_(trace.rows) {
  const Config config = scheduler.config();
  open_accounts(detail::effective_limits(config), 0);
  accounts_.resize(accounts_.size() + quarter_count);
}

void Tally::open_accounts(const detail::LimitNode& node, std::uint32_t parent) {
  const auto index = static_cast<std::uint32_t>(accounts_.size());
  accounts_.push_back({.figures = {.limit = {node.kind, node.name},
                                   .slots = node.effective.max_concurrency.amount()},
                       .parent = parent});
  (node.kind == LimitKind::lane ? lanes_ : groups_)[node.name] = index;
  for (const detail::LimitNode& child : node.children) open_accounts(child, index);
}

template <class Visit>
void Tally::for_each_on(Path path, Visit visit) {
  if (path.lane != 0) visit(accounts_[path.lane]);
  for (std::uint32_t i = path.group; i != 0; i = accounts_[i].parent) visit(accounts_[i]);
  visit(accounts_.front());
  visit(accounts_[path.quarter]);
}

Tally::Path Tally::with_quarter(Path path, const Row& row) const {
  path.quarter = static_cast<std::uint32_t>(accounts_.size() - quarter_count + quarters_.of(row));
  return path;
}

// A query whose lane or group is unknown counts in the total alone.
Tally::Path Tally::classify(const Query& query) {
  const absl::StatusOr<Classification> found = scheduler_.classify(query);
  if (!found.ok()) return {};
  return {lanes_[found->lane], groups_[found->declared_group]};
}

Tally::Path Tally::start(const Row& row, const Query& query, const Slot& slot, Duration wait) {
  const std::string_view lane = slot.lane();
  auto group = groups_.find(detail::absl_view(slot.group()));
  if (group == groups_.end()) {
    const std::uint32_t declared = classify(query).group;
    group = groups_.emplace(slot.group(), declared).first;
  }
  const Path path =
      with_quarter({lane.empty() ? 0 : lanes_[detail::absl_view(lane)], group->second}, row);
  for_each_on(path, [wait](Account& account) {
    ++account.figures.admitted;
    account.figures.peak_running = std::max(account.figures.peak_running, ++account.running);
    if (wait > Duration()) account.waits.push_back(wait);
  });
  return path;
}

void Tally::end(Path path) {
  for_each_on(path, [](Account& account) { --account.running; });
}

Tally::Path Tally::resume(Path path, const Slot& slot) {
  if (!slot.lane().empty()) path.lane = lanes_[detail::absl_view(slot.lane())];
  for_each_on(path, [](Account& account) {
    account.figures.peak_running = std::max(account.figures.peak_running, ++account.running);
  });
  return path;
}

void Tally::finish(Path path, Duration latency) {
  for_each_on(path, [latency](Account& account) { account.latencies.push_back(latency); });
}

void Tally::stop(Path path) {
  for_each_on(path, [](Account& account) { ++account.figures.stopped; });
}

void Tally::fire(const Event& event) { ++firings_[{std::string(event.rule.view()), event.action}]; }

void Tally::refuse(const Row& row, const Query& query, const Rejection& rejection) {
  const Reason reason = rejection.reason();
  const bool has_path = reason != Reason::unknown_lane && reason != Reason::unknown_group;
  for_each_on(with_quarter(has_path ? classify(query) : Path{}, row),
              [](Account& account) { ++account.figures.rejected; });

  ++refusals_[{rejection.limit_kind(), std::string(rejection.limit_name()), reason}];
}

void Tally::strand(const Row& row, const Query& query) {
  for_each_on(with_quarter(classify(query), row),
              [](Account& account) { ++account.figures.never_started; });
}

void Tally::sum_up(Outcome& outcome) {
  for (Account& account : accounts_) {
    account.figures.waited = std::ssize(account.waits);
    account.figures.wait = summarize(account.waits, account.figures.admitted);
    account.figures.latency = summarize(account.latencies, std::ssize(account.latencies));
    outcome.limits.push_back(account.figures);
  }
  outcome.quarters = quarters_.bounds();
  for (std::size_t i = quarter_count; i-- > 0; outcome.limits.pop_back()) {
    outcome.quarters[i].figures = outcome.limits.back();
  }
  outcome.wait_curve = curve_of(accounts_.front().waits, outcome.total().admitted);

  for (const auto& [key, count] : firings_)
    outcome.firings.push_back({key.first, key.second, count});
  for (const auto& [key, count] : refusals_) {
    const auto& [kind, name, reason] = key;
    outcome.refusals.push_back({{kind, name}, reason, count});
  }
  std::stable_sort(outcome.refusals.begin(), outcome.refusals.end(),
                   [](const Refusals& a, const Refusals& b) { return a.count > b.count; });
}

}  // namespace laneway::replay

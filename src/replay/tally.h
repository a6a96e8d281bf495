#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "laneway/query_scheduler.h"
#include "replay/outcome.h"
#include "replay/quarters.h"

namespace laneway::detail {
struct LimitNode;
}

namespace laneway::replay {

/// Counts what happens at each limit of a scheduler, and in each quarter of a trace. Both must
/// outlive it. Not thread-safe.
class Tally {
 public:
  /// A query's lane, group and quarter, as indexes of accounts. Zero, the total, stands for none.
  struct Path {
    std::uint32_t lane = 0;
    std::uint32_t group = 0;
    std::uint32_t quarter = 0;
  };

  Tally(const QueryScheduler& scheduler, const Trace& trace);

  Path start(const Row& row, const Query& query, const Slot& slot, Duration wait);
  /// For its end, or a yield.
  void end(Path path);
  /// After a yield, which may have been into another lane. Returns where it runs now.
  Path resume(Path path, const Slot& slot);
  /// These two take the path that `start` gave.
  void finish(Path path, Duration latency);
  void stop(Path path);
  void fire(const Event& event);
  void refuse(const Row& row, const Query& query, const Rejection& rejection);
  /// Counts a query that would wait for ever.
  void strand(const Row& row, const Query& query);

  /// Fills in the limits, the quarters, the refusals, the firings and the curve. Call it once,
  /// last.
  void sum_up(Outcome& outcome);

 private:
  struct Account {
    LimitFigures figures{};
    std::uint32_t parent = 0;
    std::int64_t running = 0;
    /// Those that are not zero.
    std::vector<Duration> waits{};
    std::vector<Duration> latencies{};
  };
  using Indexes = absl::flat_hash_map<std::string, std::uint32_t>;

  void open_accounts(const detail::LimitNode& node, std::uint32_t parent);
  Path classify(const Query& query);
  [[nodiscard]] Path with_quarter(Path path, const Row& row) const;
  template <class Visit>
  void for_each_on(Path path, Visit visit);

  const QueryScheduler& scheduler_;
  const Quarters quarters_;
  /// The limits, and then the quarters.
  std::vector<Account> accounts_;
  Indexes lanes_;
  /// Also has the groups made from templates that have been seen so far.
  Indexes groups_;
  std::map<std::tuple<LimitKind, std::string, Reason>, std::int64_t> refusals_;
  std::map<std::pair<std::string, RuleAction>, std::int64_t> firings_;
};

}  // namespace laneway::replay

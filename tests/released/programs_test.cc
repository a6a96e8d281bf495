// Plays the host to the programs in the docs of version 0.1.0.

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "laneway/config_file.h"
#include "laneway/druid.h"
#include "laneway/sql_admin.h"
#include "support/catch.h"
#include "support/rig.h"

using laneway::Query;
using laneway::QueryScheduler;
using laneway::Slot;
using Calls = std::vector<std::string>;

namespace {

Calls& calls() {
  static Calls made;
  return made;
}

/// What the engine does while a query runs.
std::function<void()>& meanwhile() {
  static std::function<void()> work;
  return work;
}

void called(std::string call) {
  calls().push_back(std::move(call));
  if (meanwhile()) std::exchange(meanwhile(), nullptr)();
}

Calls calls_made() { return std::exchange(calls(), {}); }

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): the pages declare these, and define the next.
void run_query() { called("run"); }
void run(std::string_view sql) { called(std::string(sql)); }
void run_engine() { called("run"); }
void interrupt_engine() { called("interrupt"); }
void execute(const laneway::druid::Request& /*request*/) { called("run"); }
bool run_next_batch() {
  called("batch");
  return calls().size() < 3;
}
void build_hash_table(laneway::Bytes budget) { called(fmt::to_string(budget.count() >> 20U)); }
double estimate_rows(std::string_view /*sql*/) { return 1; }
void add_span(std::string_view id, std::string_view name, laneway::Duration length) {
  called(fmt::format("{} {} {}", id, name, length.count()));
}
void post(std::function<void()> task) { std::exchange(task, nullptr)(); }
void post_at(laneway::TimePoint /*time*/, std::function<void()> task) { post(std::move(task)); }
void refuse(const laneway::Rejection& rejection) { called(rejection.message()); }
void reply(int http_status, const std::string& /*body*/) { called(fmt::to_string(http_status)); }
void reply(std::string_view /*content_type*/, const std::string& body) { called(body); }
void reply(const laneway::druid::ErrorResponse& error) { reply(error.http_status, ""); }
void reply(const absl::StatusOr<laneway::SqlResult>& result) { called(result.status().ToString()); }
// NOLINTEND(misc-use-internal-linkage)

laneway::Config shop_config();
laneway::Config with_strategies();
laneway::Options traced();
bool second_query_times_out();
void handle(QueryScheduler& scheduler, std::string_view user);
void handle(QueryScheduler& scheduler, const laneway::druid::Deployment& deployment,
            std::string_view body);
void handle(QueryScheduler& scheduler, laneway::SqlAdmin& admin, laneway::SqlConnection& connection,
            std::string_view sql);
absl::Status execute(QueryScheduler& scheduler, const Query& query);
void run_until_killed(QueryScheduler& scheduler, std::string_view id, std::stop_token hung_up);
void run_cancellably(QueryScheduler& scheduler, std::string_view id, const std::stop_token& gone);
void run_subquery(QueryScheduler& scheduler, const Slot& parent);
void run_politely(QueryScheduler& scheduler, const Query& query);
void join(QueryScheduler& scheduler);
void get_metrics(const QueryScheduler& scheduler);
void shut_down(QueryScheduler& scheduler);
Slot admit(QueryScheduler& scheduler, std::string_view sql_without_literals);

namespace laneway::test {
namespace {

TEST_CASE("The released programs that stand alone run") {
  CHECK(::second_query_times_out());
  CHECK(Rig(::shop_config())->classify({.source = "dashboard"})->group == "reports");
  CHECK(Rig(::with_strategies())->classify({.query_type = "export"})->lane == "export");
  CHECK(::admit(*Rig(self_tuning_config()), "select ?").lane() == "new");
}

TEST_CASE("The released handlers run a query, or refuse it") {
  const Rig rig({.total = {.max_concurrency = 1, .when_full = WhenFull::reject}});
  const auto handle_both = [&rig] {
    ::handle(*rig, "ann");
    ::handle(*rig, druid::Deployment(), R"({"queryType": "timeBoundary", "dataSource": "t"})");
  };
  handle_both();
  ::join(*rig);
  CHECK(calls_made() == Calls{"run", "run", "1280"});

  const Slot parent = rig->acquire();
  handle_both();
  ::run_subquery(*rig, parent);
  CHECK(absl::IsResourceExhausted(::execute(*rig, {})));
  CHECK(calls_made() == Calls{"429", "429", "run"});
}

TEST_CASE("The released programs cancel, yield and shut down") {
  const Rig rig(total_of(1));
  meanwhile() = [&rig] { rig->cancel("a"); };
  ::run_until_killed(*rig, "a", {});
  CHECK(calls_made() == Calls{"batch"});
  meanwhile() = [&rig] { rig->cancel("b"); };
  ::run_cancellably(*rig, "b", {});
  CHECK(calls_made() == Calls{"run", "interrupt"});

  Waiter urgent([](Slot /*slot*/) { called("urgent"); });
  meanwhile() = [&] { CHECK_FALSE(rig->submit({.priority = 9}, urgent)); };
  ::run_politely(*rig, {});
  CHECK(calls_made() == Calls{"batch", "urgent", "batch"});

  ::shut_down(*rig);
  CHECK(rig->snapshot().state == State::closed);
}

TEST_CASE("The released programs trace, export metrics and run statements") {
  const Rig rig({}, ::traced());
  CHECK(rig->acquire({.id = "q"}));
  CHECK(calls_made() == Calls{"q wait 0", "q run 0"});
  ::get_metrics(*rig);
  CHECK(calls_made().at(0).find("laneway_admitted_total{") != std::string::npos);

  const Rig plain({});
  SqlAdmin admin(*plain);
  SqlConnection connection{.administrator = true};
  ::handle(*plain, admin, connection, "CREATE WORKLOAD GROUP g PROPERTIES ('max_concurrency'='1')");
  ::handle(*plain, admin, connection, "SELECT 1");
  CHECK(calls_made() == Calls{"OK", "SELECT 1"});
}

}  // namespace
}  // namespace laneway::test

#include "laneway/metrics.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

bool has_sample(const std::string& text, const std::string& sample) {
  return text.find("\n" + sample + "\n") != std::string::npos;
}

/// One report has run for 2 s. One runs after waiting for it, one waits, and three were refused.
Snapshot busy_snapshot(Options options = {.record_timings = true}) {
  const Rig rig({.total = {.max_concurrency = 8, .max_memory = 1_GiB},
                 .lanes = {{"low", {.max_concurrency = 2, .max_queue_size = 1}}}},
                std::move(options));
  const Query report{.lane = "low", .slots = 2, .memory = 5_MiB};
  Slot first = rig->acquire(report);
  Client second;
  second.submit(*rig, report);
  rig.clock->advance(2s);
  first.release();
  Client third;
  third.submit(*rig, report);
  for (int i = 0; i < 3; ++i) REQUIRE_FALSE(rig->acquire(report));
  return rig->snapshot();
}

struct OddName {
  std::string name;
  std::string in_json;
  std::string in_label = in_json;
};

const std::vector<OddName> odd_names = {
    {"a\"} 1\nb\\", "a\"} 1\nb\\", R"(a\"} 1\nb\\)"},
    {"é 日本 😀", "é 日本 😀"},
    {"\xFF", "\uFFFDFF"},
    {"\xFE", "\uFFFDFE"},
    {"\uFFFDFF", "\uFFFDEF\uFFFDBF\uFFFDBDFF"},
    {"cut \xE6\x97", "cut \uFFFDE6\uFFFD97"},
    {"\xC3(", "\uFFFDC3("},
    {"overlong \xE0\x80\xAF", "overlong \uFFFDE0\uFFFD80\uFFFDAF"},
    {"surrogate \xED\xA0\x80", "surrogate \uFFFDED\uFFFDA0\uFFFD80"},
    {"too high \xF4\x90\x80\x80", "too high \uFFFDF4\uFFFD90\uFFFD80\uFFFD80"},
};

Snapshot with_odd_names(Snapshot snapshot) {
  for (const OddName& odd : odd_names) snapshot.groups.push_back({.name = odd.name});
  return snapshot;
}

TEST_CASE("Prometheus text has each limit's state, outcomes and timings") {
  const std::string text = to_prometheus(busy_snapshot());
  const std::string sample =
      GENERATE(R"(laneway_state{state="open"} 1)", R"(laneway_state{state="paused"} 0)",
               R"(laneway_memory_pressure{memory_pressure="none"} 1)", "laneway_shadow 0",
               R"(laneway_running{kind="lane",name="low"} 1)",
               R"(laneway_waiting{kind="group",name="default"} 1)",
               R"(laneway_used_slots{kind="total",name=""} 2)",
               R"(laneway_used_memory_bytes{kind="total",name=""} 5242880)",
               R"(laneway_max_slots{kind="total",name=""} 8)",
               R"(laneway_max_slots{kind="group",name="default"} +Inf)",
               R"(laneway_max_waiting{kind="lane",name="low"} 1)",
               R"(laneway_max_memory_bytes{kind="total",name=""} 1073741824)",
               R"(laneway_admitted_total{kind="lane",name="low"} 2)",
               R"(laneway_refused_total{kind="lane",name="low",reason="queue_full"} 3)",
               R"(laneway_refused_total{kind="lane",name="low",reason="closed"} 0)",
               R"(laneway_wait_seconds_bucket{kind="lane",name="low",le="0.0001"} 1)",
               R"(laneway_wait_seconds_bucket{kind="lane",name="low",le="1"} 1)",
               R"(laneway_wait_seconds_bucket{kind="lane",name="low",le="3"} 2)",
               R"(laneway_wait_seconds_bucket{kind="lane",name="low",le="+Inf"} 2)",
               R"(laneway_wait_seconds_sum{kind="lane",name="low"} 2)",
               R"(laneway_run_seconds_count{kind="lane",name="low"} 1)");
  CAPTURE(sample);
  CHECK(has_sample(text, sample));
}

TEST_CASE("JSON has the same figures, with null for unlimited") {
  const json metrics = json::parse(to_json(busy_snapshot()));
  CHECK(metrics.at("state") == "open");
  const json& low = metrics.at("limits").at(1);
  CHECK(low.at("kind") == "lane");
  CHECK(low.at("name") == "low");
  CHECK(low.at("running") == 1);
  CHECK(low.at("max_slots") == 2);
  CHECK(low.at("max_cost").is_null());
  CHECK(low.at("refused").at("queue_full") == 3);
  CHECK(low.at("wait_seconds").at("sum") == 2);
  CHECK(low.at("wait_seconds").at("buckets").at(8) == json{{"le", 1}, {"count", 1}});
  CHECK(low.at("wait_seconds").at("buckets").back() == json{{"le", nullptr}, {"count", 2}});
}

TEST_CASE("there are no histograms unless timings are recorded") {
  const Snapshot snapshot = busy_snapshot({});
  CHECK(to_prometheus(snapshot).find("_seconds") == std::string::npos);
  CHECK(to_json(snapshot).find("_seconds") == std::string::npos);
}

TEST_CASE("metrics show the state, the memory pressure and what shadow mode would have done") {
  const Rig rig({.total = {.max_concurrency = 1, .when_full = WhenFull::reject}, .shadow = true});
  const Slot first = rig->acquire();
  const Slot second = rig->acquire();
  rig->set_memory_pressure(MemoryPressure::high);
  rig->close();
  const std::string text = to_prometheus(rig->snapshot());
  CHECK(has_sample(text, R"(laneway_state{state="closed"} 1)"));
  CHECK(has_sample(text, R"(laneway_memory_pressure{memory_pressure="high"} 1)"));
  CHECK(has_sample(text, "laneway_shadow 1"));
  CHECK(has_sample(text, R"(laneway_shadow_refused_total{kind="total",name="",reason="full"} 1)"));
}

TEST_CASE("any name stays one label value, and no series is repeated") {
  const Snapshot snapshot = with_odd_names({});
  const std::string text = to_prometheus(snapshot);
  const json limits = json::parse(to_json(snapshot)).at("limits");
  for (std::size_t i = 0; i < odd_names.size(); ++i) {
    CAPTURE(i);
    CHECK(has_sample(text,
                     R"(laneway_running{kind="group",name=")" + odd_names[i].in_label + "\"} 0"));
    CHECK(limits.at(i + 1).at("name") == odd_names[i].in_json);
  }
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  CHECK(std::set(lines.begin(), lines.end()).size() == lines.size());
}

TEST_CASE("groups made from a template add no series") {
  const Rig rig(
      {.groups = {{"${USER}", {.max_concurrency = 1}}}, .selectors = {{.group = "${USER}"}}});
  const auto line_count = [&] { return std::ranges::count(to_prometheus(rig->snapshot()), '\n'); };
  const auto lines_at_rest = line_count();
  std::deque<Slot> slots;
  for (int i = 0; i < 100; ++i) slots.push_back(rig->acquire({.user = "user" + std::to_string(i)}));

  CHECK(line_count() == lines_at_rest);
  CHECK(has_sample(to_prometheus(rig->snapshot()),
                   R"(laneway_running{kind="template",name="${USER}"} 100)"));
  CHECK(to_json(rig->snapshot()).find("user7") == std::string::npos);

  // Nor when the template has gone, and its groups are finishing.
  REQUIRE(rig->reconfigure({}).ok());
  CHECK(line_count() <= lines_at_rest);
}

TEST_CASE("the groups with the most queries can have series of their own, up to a number") {
  const Rig rig({.lanes = {{"low"}},
                 .groups = {{.name = "${USER}",
                             .limit = {.max_concurrency = 1, .when_full = WhenFull::reject},
                             .lanes = {{"low", {.max_concurrency = 1}}}}},
                 .selectors = {{.group = "${USER}"}}});
  const auto send = [&](const std::string& user, int queries) {
    for (int i = 0; i < queries; ++i) REQUIRE(rig->acquire({.lane = "low", .user = user}));
  };
  const auto singled_out = [&] {
    std::vector<std::string> names;
    const json metrics = json::parse(to_json(rig->snapshot({.template_groups = 3})));
    for (const json& limit : metrics.at("limits")) {
      if (limit.at("kind") == "from_template") names.push_back(limit.at("name"));
    }
    return names;
  };
  send("ana", 1);
  send("ben", 5);
  CHECK(singled_out() == std::vector<std::string>{"ana", "ben"});

  for (int i = 0; i < 100; ++i) send("once" + std::to_string(i), 1);
  send("zoe", 2);
  const Slot of_a_minor_user = rig->acquire({.user = "new"});
  CHECK(singled_out() == std::vector<std::string>{"ana", "ben", "zoe"});
  const Snapshot snapshot = rig->snapshot({.template_groups = 3});
  CHECK(snapshot.group("new") != nullptr);
  CHECK(snapshot.group("once0") == nullptr);

  const std::string text = to_prometheus(snapshot);
  for (const char* sample :
       {R"(laneway_admitted_total{kind="from_template",name="ben"} 5)",
        R"(laneway_admitted_total{kind="lane_from_template",name="ben/low"} 5)",
        R"(laneway_admitted_total{kind="template",name="${USER}"} 109)",
        R"(laneway_blocked{kind="template",name="${USER}",reason="full"} 1)"}) {
    CAPTURE(sample);
    CHECK(has_sample(text, sample));
  }

  // Refusals count, so a user who is being turned away comes into view.
  for (int i = 0; i < 3; ++i) REQUIRE_FALSE(rig->acquire({.user = "new"}));
  CHECK(singled_out() == std::vector<std::string>{"ben", "new", "zoe"});
}

TEST_CASE("two templates that make one name repeat no series") {
  const Rig rig({.groups = {{"${USER}"}, {"${SOURCE}"}},
                 .selectors = {{.user = "ana", .group = "${USER}"}, {.group = "${SOURCE}"}}});
  const Slot by_user = rig->acquire({.user = "ana"});
  const Slot by_source = rig->acquire({.source = "ana"});
  REQUIRE((by_user && by_source));
  const std::string text = to_prometheus(rig->snapshot({.template_groups = 10}));
  CHECK(has_sample(text, R"(laneway_running{kind="from_template",name="ana"} 1)"));
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  CHECK(std::set(lines.begin(), lines.end()).size() == lines.size());
}

TEST_CASE("a limit that refuses when it is full has no places") {
  const Limit limit = GENERATE(Limit{.max_concurrency = 1, .when_full = WhenFull::reject},
                               Limit{.max_concurrency = 1, .max_queue_size = 0},
                               Limit{.max_concurrency = 1, .queue_timeout = 0s});
  const Rig rig({.groups = {{"etl", limit}}});
  const Slot first = rig->acquire({.group = "etl"});
  REQUIRE_FALSE(rig->acquire({.group = "etl"}));
  const std::string text = to_prometheus(rig->snapshot());
  CHECK(has_sample(text, R"(laneway_max_waiting{kind="group",name="etl"} 0)"));
  CHECK(has_sample(text, R"(laneway_max_waiting{kind="group",name="default"} +Inf)"));
}

TEST_CASE("metrics say which limits let no query start, and why") {
  const Rig rig({.groups = {{"full", {.max_concurrency = 1}},
                            {"memory", {.max_memory = 1_MiB}},
                            {"cost", {.max_cost = 2.0}},
                            {"roomy", {.max_concurrency = 2}},
                            {"rated", {.rate = Rate{.per_second = 1}}},
                            {"quota", {.quota = Quota{.period = 1min, .queries = 1}}},
                            {"off", {.max_concurrency = 0}}}});
  const auto blocked = [&] {
    std::set<std::string> found;
    const json metrics = json::parse(to_json(rig->snapshot()));
    for (const json& limit : metrics.at("limits")) {
      for (const auto& [reason, count] : limit.at("blocked").items()) {
        if (count > 0) found.insert(limit.at("name").get<std::string>() + ":" + reason);
      }
    }
    return found;
  };
  CHECK(blocked() == std::set<std::string>{"off:paused"});

  std::deque<Slot> slots;
  for (const char* group : {"full", "memory", "cost", "roomy", "rated", "quota", "off"}) {
    slots.push_back(rig->try_acquire({.group = group, .cost = 2, .memory = 1_MiB}));
  }
  CHECK(blocked() == std::set<std::string>{"cost:full", "full:full", "memory:full", "off:paused",
                                           "quota:over_quota", "rated:rate_limited"});
  slots.clear();
  rig.clock->advance(2s);
  rig->pause();
  CHECK(blocked() == std::set<std::string>{":paused", "off:paused", "quota:over_quota"});
}

TEST_CASE("promtool accepts the text", "[.][promtool]") {
  const auto check = [](const std::string& text) {
    std::FILE* promtool = popen(R"("$LANEWAY_TOOL" check metrics)", "w");
    REQUIRE(promtool != nullptr);
    std::fwrite(text.data(), 1, text.size(), promtool);
    return pclose(promtool);
  };
  CHECK(check(to_prometheus(with_odd_names(busy_snapshot()))) == 0);
  CHECK(check(to_prometheus(busy_snapshot({}))) == 0);
  CHECK(check("a_counter_with_no_help_total 1\n") != 0);
}

}  // namespace
}  // namespace laneway::test

// The page that `laneway replay --html` writes, as an operator reads it.

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "browser.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

using absl::StrContains;

class Report {
 protected:
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_.path() / name) << text;
  }

  /// Returns the page's address.
  [[nodiscard]] std::string replay(const std::vector<std::string>& arguments) const {
    std::vector<std::string> command = {"env",           "-C",     folder_.path(),
                                        LANEWAY_COMMAND, "replay", "--html=report.html"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    testbed::Process process(command, folder_.path() / "log");
    const bool succeeded = process.join();
    INFO(std::ifstream(folder_.path() / "log").rdbuf());
    REQUIRE(succeeded);
    return "file://" + (folder_.path() / "report.html").string();
  }

 private:
  testbed::TemporaryFolder folder_;
};

TEST_CASE_METHOD(Report, "the charts have a burst's true peaks, at its time of day", "[browser]") {
  // A query each minute of a day, and 400 more at noon.
  std::string trace = "start,duration_s\n";
  for (int minute = 0; minute < 24 * 60; ++minute) {
    for (int copy = 0; copy <= (minute == 12 * 60 ? 400 : 0); ++copy) {
      trace += fmt::format("2026-03-02 {:02}:{:02}:00,0.5\n", minute / 60, minute % 60);
    }
  }
  write("day.csv", trace);
  write("sixteen.json", R"({"version": 1, "total": {"max_concurrency": 16}})");
  Tab tab(replay({"day.csv", "--config=sixteen.json"}));
  CHECK(tab.text("#load .legend") == "sixteen.json: peak 16 sixteen.json: peak 385");
  CHECK(StrContains(tab.text("#load .x"), "Mar 02 04:00 08:00 12:00 16:00 20:00"));

  const std::string waiting = "#load figure:last-child ";
  CHECK(tab.text(".readouts p") == "");
  tab.point_at(waiting + ".plot");
  tab.await(".readouts p", "Mar 02, 11:59 to 12:11 peak 385, mean ");
  tab.screenshot("report-burst");

  // The end of the day is no busier than the rest.
  for (const double across : {0.25, 0.98}) {
    tab.point_at("#load .plot", across);
    tab.await(".readouts p", "peak 1, mean 0.01");
  }
  tab.point_at("#load .plot", 0.999);
  tab.await(".readouts p", "mean 0.00");

  // The line itself reaches 385 of the axis's 400.
  CHECK(tab.evaluate("Math.round(4 * all('" + waiting + ".line')[0].getBBox().height)") == 385);
}

TEST_CASE_METHOD(Report, "configs with unlike lanes are compared on the same queries",
                 "[browser]") {
  // Slow queries take both slots of one queue for 17 s. Quick ones come behind them.
  std::string trace = "arrival_s,duration_s,cost\n0,17.1,100\n0,17.1,100\n";
  for (int i = 0; i < 2; ++i) trace += "0.1,0.1,1\n";
  for (int i = 0; i < 4; ++i) trace += fmt::format("{},1,1\n", 100 + 10 * i);
  write("t.csv", trace);
  write("one.json", R"({"version": 1, "total": {"max_concurrency": 2}})");
  write("lanes.json", R"({"version": 1, "total": {"max_concurrency": 2},
      "laning": {"type": "cost", "threshold": 100},
      "lanes": [{"name": "small"}, {"name": "large", "max_concurrency": 1}]})");
  Tab tab(replay(
      {"t.csv", "--config=one.json", "--config=lanes.json", "--sweep=total=2..6", "--p99=1s"}));
  const std::string quickest = tab.text("#quarters figure:first-child");
  CHECK(StrContains(quickest, "one.json p99 wait 17s "));
  CHECK(StrContains(quickest, "lanes.json p99 wait 100ms 170x shorter"));
  CHECK(StrContains(tab.text("#quarters figure:last-child"), "lanes.json p99 wait 17.1s"));
  tab.screenshot("report-sweep");

  tab.point_at("#sweep .plot", 0.25);
  tab.await(".readouts p", "max_concurrency 3 p99 100ms, 0 not admitted");

  tab.resize(phone);
  CHECK(StrContains(tab.text("#sweep .card p"),
                    "one.json: The smallest max_concurrency tried that gives a p99 wait of at most "
                    "1s and none refused is 3."));
  CHECK(tab.evaluate(
            "all('#sweep .card')[0].getBoundingClientRect().bottom + scrollY < innerHeight") ==
        true);
  CHECK(tab.unreadable_text() == "");
  tab.screenshot("report-phone");
}

TEST_CASE_METHOD(Report, "among 200 groups the worst come first, and names stay text",
                 "[browser]") {
  const std::string markup = "<img src=x onerror=alert(1)>'&amp;" + std::string(200, 'W');
  nlohmann::json config = {{"version", 1}};
  std::string trace = "arrival_s,duration_s,group\n";
  for (int i = 0; i < 200; ++i) {
    const std::string name = i == 150 ? markup : fmt::format("team{:03}", i);
    config["groups"].push_back({{"name", name}, {"max_concurrency", 1}, {"max_queue_size", 2}});
    for (int copy = 0; copy < (i == 137 ? 5 : i == 150 ? 3 : 1); ++copy) {
      trace += fmt::format("{},1,{}\n", i, name);
    }
  }
  write("<u>.csv", trace);
  write("<s>.json", config.dump());
  Tab tab(replay({"<u>.csv", "--config=<s>.json"}), GENERATE(Screen(), phone));
  const std::string names = "#limits .card > table td.word";
  CHECK(tab.text(names).starts_with("total group team137 group \"" + markup + "\" group team"));
  CHECK(tab.count(names) == 8);
  CHECK(tab.evaluate("document.body.offsetHeight < 6 * innerHeight") == true);
  CHECK(tab.evaluate("all('img, u, s, script').length") == 0);
  tab.screenshot(fmt::format("report-200-groups-{}", tab.evaluate("innerWidth").dump()));

  CHECK_FALSE(StrContains(tab.text("#limits"), "team199"));
  tab.click("#limits summary");
  CHECK(StrContains(tab.text("#limits"), "team199"));
  CHECK(tab.unreadable_text() == "");
}

}  // namespace
}  // namespace laneway::test

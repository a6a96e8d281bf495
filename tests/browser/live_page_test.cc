// The example server's page, as an operator uses it.

#include <laneway/waiter.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "browser.h"
#include "sql_server/served.h"

namespace laneway::test {
namespace {

using namespace std::chrono_literals;

std::string url_of(int port) { return fmt::format("http://127.0.0.1:{}/", port); }

/// Queries that run or wait until this is destroyed. They take no processor from the browser.
class Crowd {
 public:
  explicit Crowd(const Served& served) : scheduler_(served.scheduler()) {}

  void add(const Query& query) {
    Waiter& waiter = waiters_.emplace_back([](Slot /*unused*/) {});
    if (std::optional<Slot> slot = scheduler_.submit(query, waiter))
      slots_.push_back(*std::move(slot));
  }

 private:
  QueryScheduler& scheduler_;
  std::deque<Slot> slots_;
  std::deque<Waiter> waiters_;
};

/// The selector of a row of a list.
std::string row_of(const std::string& key) { return fmt::format(".row[data-key*='{}']", key); }

/// Returns once the page has drawn a new answer.
void await_refresh(Tab& tab) {
  const std::string age = "#running .query > :nth-child(4)";
  const std::string before = tab.text(age);
  REQUIRE(testbed::eventually([&] { return tab.text(age) != before; }));
}

TEST_CASE("what holds queries stands out, and what is unlimited does not", "[browser]") {
  Config config = sql_server::default_config(2);
  config.total = {.max_concurrency = 16, .queue_timeout = forever};
  config.groups = {{"api", {.rate = Rate{.per_second = 0.001}}},
                   {"etl", {.max_concurrency = 0}},
                   {"models", {.max_memory = 100_MiB}},
                   {.name = "adhoc", .subgroups = {{"${USER}", {.max_concurrency = 1}}}}};
  config.selectors = {{.source = "notebook", .group = "adhoc.${USER}"}};
  const Served served(config);
  REQUIRE(served.admin("CREATE WORKLOAD GROUP bi PROPERTIES ('max_concurrency' = '1')").status ==
          200);
  Tab tab(url_of(served.port()));
  tab.await("#blocked", "group etl paused");

  Crowd crowd(served);
  for (const std::string copy : {"1", "2"}) {
    crowd.add({.user = "ana", .id = "notebook-" + copy, .source = "notebook"});
    crowd.add({.group = "api", .user = "app", .id = "api-" + copy});
    crowd.add({.group = "bi", .user = "ben", .id = "dashboard-" + copy});
    crowd.add({.group = "etl", .user = "loader", .id = "nightly-" + copy});
    crowd.add({.group = "models", .user = "eve", .memory = 60_MiB, .id = "training-" + copy});
  }
  crowd.add({.priority = -1, .user = "ben", .id = "yearly-totals"});
  std::optional<Pending> impatient(std::in_place, served, json{{"workload_group", "etl"}});
  served.await(5, 6);
  impatient.reset();

  tab.await("#tiles", "Refused in 1 min 1 full; 1 more cancelled");
  for (const char* part : {"group etl paused, holds 2", "group adhoc.ana full, holds 1",
                           "group api rate limited, holds 1", "group bi full",
                           "group models short of memory, holds 1"}) {
    tab.await("#blocked", part);
  }
  CHECK(tab.count("#limits .blocked") == 5);
  CHECK(tab.text(row_of("\"bi\"")) ==
        "bi group full 1 / 1 slots does not queue 1 admitted, mean wait 0 ms 1 refused: full");
  CHECK(contains(tab.text(row_of("${USER}")), "template 1 group full 1 slot, up to 1 each"));
  CHECK(contains(tab.text(row_of("notebook-2")),
                 "group \"adhoc.ana\" is full (1 of 1 slots in use)"));
  tab.screenshot("live");
  CHECK(contains(tab.text(row_of("\"adhoc\"")), "adhoc group has room 1 slot 1 waiting"));
  CHECK(tab.count(row_of("\"adhoc\"") + " .track") == 0);

  tab.click("#blocked [data-find=api]");
  tab.await("#history h2", "History of api");
  tab.await("#charts", "running 1 waiting 1");
  tab.point_at("#charts .plot", 0.99);
  tab.await("#charts figcaption", ", at ");
  tab.click("#unchoose");
  tab.await("#charts", "running 5 waiting");

  served.scheduler().pause();
  tab.await("#state", "paused");
  tab.await("#blocked > :first-child", "All queries paused");
  tab.resize({.width = phone.width, .height = phone.height, .is_phone = true, .is_dark = true});
  CHECK(tab.unreadable_text() == "");
  tab.screenshot("live-phone");
}

TEST_CASE("among 200 groups the full one is in sight, and every waiter can be seen", "[browser]") {
  Config config{.total = {.queue_timeout = forever}};
  for (int i = 0; i < 200; ++i) {
    config.groups.push_back(
        {fmt::format("team{:03}", i), {.max_concurrency = 4, .max_queue_size = 75}});
  }
  const Served served(config);
  Crowd crowd(served);
  for (int i = 0; i < 200; i += 3) {
    crowd.add({.group = fmt::format("team{:03}", i), .id = fmt::format("other-{}", i)});
  }
  for (int i = -3; i <= 90; ++i)
    crowd.add({.group = "team137", .user = "ana", .id = fmt::format("job-{}", i)});

  Tab tab(url_of(served.port()), GENERATE(Screen(), phone));
  tab.await("#tiles", "Refused in 1 min 15 queue full");
  CHECK(tab.text("#blocked") == "group team137 full, holds 75");
  CHECK(tab.evaluate("all('#blocked')[0].getBoundingClientRect().bottom < innerHeight") == true);
  CHECK(tab.evaluate("all('#waiting')[0].offsetTop < 3 * innerHeight") == true);
  CHECK(tab.text("#limits .row:nth-child(2) .name") == "team137");
  CHECK(tab.unreadable_text() == "");
  tab.screenshot(fmt::format("live-200-groups-{}", tab.evaluate("innerWidth").dump()));

  for (int page = 1; page <= 7; ++page) {
    tab.click("#waiting .buttons :last-child");
    tab.await("#waiting .buttons", fmt::format("{}1–", page));
  }
  CHECK(contains(tab.text("#waiting .query:last-child"), "75 job-75 ana team137"));
  CHECK(tab.count("#waiting .buttons :last-child:disabled") == 1);
  tab.type("#find", "JOB-62");
  tab.await("#waiting h2", "1 of 75");
  CHECK(contains(tab.text("#waiting .query"), "62 job-62"));
  CHECK(contains(tab.text("#limits"), "Nothing here matches."));
}

TEST_CASE("the buttons tell what became of each query that they sent", "[browser]") {
  const Served served(
      Config{.total = {.max_concurrency = 1, .max_queue_size = 1, .queue_timeout = forever}});
  Tab tab(url_of(served.port()));
  tab.await("#blocked", "Nothing is full");
  tab.click("#lookup");
  tab.await("#lookup-answer", "Sent 1 look-up: 1 finished in ");

  Slot slot = served.scheduler().acquire();
  tab.click("#reports");
  const std::string refusals =
      "Sent 4 reports: 3 refused, as the queue of the total limit is full (1 of 1 places in use); ";
  tab.await("#reports-answer", refusals + "1 under way.");
  CHECK(tab.count("#reports:disabled") == 1);
  slot.release();
  tab.await("#reports-answer", refusals + "1 finished in ");
}

TEST_CASE("a query is stopped with the token, whatever its id", "[browser]") {
  const Served served(Config{.total = {.max_concurrency = 1}});
  Pending running(served, {{"queryId", ".."}});
  served.await(1, 0);
  Pending waiting(served, {{"queryId", "a/b?c=%41&d+e#é"}});
  served.await(1, 1);
  Tab tab(url_of(served.port()), phone);
  tab.await("#waiting", "a/b?c=%41&d+e#é");

  tab.click("#running [data-stop]");
  tab.click("#stop-close");
  tab.click("#waiting [data-stop]");
  tab.type("#token", "wröng");
  tab.click("#stop-confirm");
  tab.await("#stop-answer", "That is not the server's token.");
  served.await(1, 1);
  CHECK(tab.unreadable_text() == "");
  tab.screenshot("live-stop");

  tab.type("#token", "open sesame");
  tab.click("#stop-confirm");
  CHECK(message_of(waiting.answer()) == "the query was cancelled");
  tab.await("#waiting", "Nothing is waiting.");
  tab.click("#running [data-stop]");
  tab.click("#stop-confirm");
  CHECK(message_of(running.answer()) == "the query was cancelled");
  tab.await("#running", "Nothing is running.");
}

TEST_CASE("a whole id stays selected as rows change, and the display can be held", "[browser]") {
  const Served served(Config{.total = {.max_concurrency = 1, .queue_timeout = forever}});
  const std::string id = "0b9f6c1e52d74a3f8e7d6c5b4a39281706f5e4d3c2b1a0";
  Crowd crowd(served);
  crowd.add({.id = "first"});
  crowd.add({.id = "second"});
  crowd.add({.id = id});
  Tab tab(url_of(served.port()));
  tab.await(row_of(id), "2 " + id);
  tab.click(row_of(id) + " .id");
  REQUIRE(tab.evaluate("getSelection().toString()") == id);

  served.scheduler().cancel("second");
  for (const char* urgent : {"urgent-1", "urgent-2"}) crowd.add({.priority = 100, .id = urgent});
  tab.await(row_of(id), "3 " + id);
  CHECK(tab.evaluate("getSelection().toString()") == id);

  tab.click("#hold");
  tab.await("#state", "held at ");
  crowd.add({.id = "late"});
  {
    Tab witness(url_of(served.port()));
    witness.await("#waiting", "late");
    await_refresh(witness);
  }
  CHECK_FALSE(contains(tab.text("#waiting"), "late"));
  tab.click("#hold");
  tab.await("#waiting", "late");
  tab.await("#state", "open");
}

TEST_CASE("names and ids on the live page stay text", "[browser]") {
  const std::string markup =
      R"(<img src=x onerror="window.ran=1"></bdi><script>window.ran=1</script>)";
  const Served served(Config{.total = {.queue_timeout = forever},
                             .groups = {{"${USER}", {.max_concurrency = 1}}},
                             .selectors = {{.group = "${USER}"}}});
  Crowd crowd(served);
  for (const std::string& name :
       {std::string("<b id=\"x\">'&amp;"), std::string(max_name_size, 'W'),
        std::string("\xE2\x80\xAEreversed"), std::string("bad \xFF byte")}) {
    crowd.add({.user = name, .id = name});
    crowd.add({.user = name, .id = markup});
  }
  Tab tab(url_of(served.port()), phone);
  tab.await("#waiting", markup);
  CHECK(tab.count("#waiting .query") == 4);
  CHECK(contains(tab.text("#running"), std::string(max_name_size, 'W')));
  CHECK(contains(tab.text("#running"), "bad \uFFFD byte"));
  CHECK(tab.unreadable_text() == "");
  tab.screenshot("live-hostile");

  tab.click("#blocked [data-find^='<b']");
  tab.await("#history h2", "<b id=\"x\">'&amp;");
  tab.click("#waiting [data-stop]");
  CHECK(tab.text("#stop-id") == markup);
  CHECK(tab.evaluate("all('img, #x').length + all('script').length + (window.ran ?? 0)") == 1);
}

/// The real program, which can be frozen and killed.
class ServerProcess {
 public:
  explicit ServerProcess(int port = 0)
      : process_({LANEWAY_SQL_SERVER, "--host=127.0.0.1", fmt::format("--port={}", port)}, log()) {
    REQUIRE(testbed::eventually([this] {
      std::ifstream file(log());
      std::string line;
      std::getline(file, line);
      return line.ends_with('/') &&
             absl::SimpleAtoi(absl::StripSuffix(line.substr(line.rfind(':') + 1), "/"), &port_);
    }));
  }

  [[nodiscard]] int port() const { return port_; }
  void signal(int number) const { process_.signal(number); }

 private:
  [[nodiscard]] std::filesystem::path log() const { return folder_.path() / "log"; }

  testbed::TemporaryFolder folder_;
  testbed::Process process_;
  int port_ = 0;
};

void await_fresh(Tab& tab) {
  REQUIRE(testbed::eventually([&] { return tab.text("#state, #stale") == "open"; }));
}

TEST_CASE("the page says since when it is stale, and recovers by itself", "[browser]") {
  std::optional<ServerProcess> server(std::in_place);
  const int port = server->port();
  Tab tab(url_of(port));
  tab.click("#lookup");
  tab.await("#lifetime", "1 admitted");
  await_fresh(tab);

  server->signal(SIGSTOP);
  tab.await("#stale", "Stale: the server has not answered since ");
  CHECK(tab.evaluate(R"(/since \d\d:\d\d:\d\d/.test(all('#stale')[0].innerText))") == true);
  CHECK(tab.text("#state") == "no answer");
  CHECK(contains(tab.text("#lifetime"), "1 admitted"));
  tab.screenshot("live-stale");
  server->signal(SIGCONT);
  await_fresh(tab);

  server.reset();
  tab.await("#stale", "Stale");
  tab.click("#lookup");
  tab.await("#lookup-answer", "1 got no answer");
  server.emplace(port);
  tab.await("#lifetime", "0 admitted");
  await_fresh(tab);
}

}  // namespace
}  // namespace laneway::test

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/replay/progress_line.h"
#include "cli/replay/tables.h"
#include "cli/run_command.h"
#include "reading.h"

namespace laneway::cli {
namespace {

using namespace std::chrono_literals;
using replay::mentions;

// A temporary working directory with a trace and some configs in it.
class ReplayFolder {
 public:
  ReplayFolder() {
    std::filesystem::create_directory(path_);
    std::filesystem::current_path(path_);
    std::ofstream("t.csv") << "start,duration,priority\n0,100,-1\n0,100,-1\n50,100,0\n";
    std::ofstream("one.json") << R"({"version": 1, "total": {"max_concurrency": 1}})";
    std::ofstream("strict.json")
        << R"({"version": 1, "total": {"max_concurrency": 1, "when_full": "reject"}})";
    std::ofstream("pool.properties") << "druid.query.scheduler.numThreads=2\n";
    std::ofstream("lanes.properties") << "druid.query.scheduler.laning.strategy=hilo\n"
                                         "druid.query.scheduler.laning.maxLowPercent=50\n";
  }
  ReplayFolder(const ReplayFolder&) = delete;
  ReplayFolder& operator=(const ReplayFolder&) = delete;
  ~ReplayFolder() {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(path_);
  }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / fmt::format("laneway-replay-{}", getpid());
};

std::string replay_output(const std::string& arguments) {
  const Printed printed = run_command("replay " + arguments);
  INFO(printed.err);
  REQUIRE(printed.code == ExitCode::success);
  return printed.out;
}

TEST_CASE_METHOD(ReplayFolder, "shortest first goes by the shapes that have finished by then") {
  // Only the two columns together tell the long shape (1, x) from the short one (1, y).
  const std::string history = "start,duration,a,b\n0,100,1,x\n200,10,1,y\n";
  const std::string rush = "1000,50,2,y\n1001,100,1,x\n1002,10,1,y\n";
  std::ofstream("known.csv") << history << rush;
  std::ofstream("unknown.csv") << "start,duration,a,b\n" << rush;
  const auto longest_wait = [](const std::string& arguments) {
    const auto json = nlohmann::json::parse(replay_output(arguments + " --config one.json --json"));
    return json["wait_ms"]["max"].get<double>();
  };
  CHECK(longest_wait("known.csv --fingerprint a,b") == 148);
  CHECK(longest_wait("known.csv --fingerprint a,b --order shortest") == 59);
  CHECK(longest_wait("known.csv --fingerprint a --order shortest") == 148);
  CHECK(longest_wait("unknown.csv --fingerprint a,b --order shortest") == 148);
  CHECK(mentions(replay_output("known.csv --config one.json --order shortest"), "--fingerprint"));
}

TEST_CASE_METHOD(ReplayFolder, "replay gives quarters and latency as JSON, also on a machine") {
  const auto json = nlohmann::json::parse(
      replay_output("t.csv --config pool.properties --processors 1 --logged-processors 8 --json"));
  CHECK(json["processors"] == 1);
  CHECK(json["latency_ms"]["max"] == 250);
  REQUIRE(json["quarters"].size() == 4);
  CHECK(json["quarters"][0]["run_time_ms"]["max"] == 100);
  CHECK(json["quarters"][0]["wait_ms"]["mean"] == 0);
  CHECK(json["quarters"][3]["queries"] == 0);
}

TEST_CASE_METHOD(ReplayFolder,
                 "recommend prints a config alone, and explains it on standard error") {
  const Printed printed = run_command("recommend t.csv --slots 2");
  REQUIRE(printed.code == ExitCode::success);
  CHECK(mentions(printed.err, "it takes 200 queries"));
  std::ofstream("found.json") << printed.out;
  CHECK(mentions(run_command("check found.json").out, "total: max_concurrency 2,"));

  const auto json = nlohmann::json::parse(run_command("recommend t.csv --slots 2 --json").out);
  CHECK(json["config"] == nlohmann::json::parse(printed.out));
  CHECK(json["verdict"] == "too_few_queries");
  CHECK(json["one_queue"]["waited"] == 1);

  for (const char* misuse :
       {"", "--slots 0", "--processors x", "--slots 1 --logged-processors 2"}) {
    CHECK(run_command(fmt::format("recommend t.csv {}", misuse)).code == ExitCode::bad_usage);
  }
  CHECK(run_command("recommend none.csv --slots 2").code == ExitCode::bad_file);
}

TEST_CASE_METHOD(ReplayFolder, "replay prints a table for each lane and group") {
  CHECK(replay_output("--config pool.properties,lanes.properties t.csv") ==
        R"(t.csv: 3 queries arriving over 50ms
Read as a plain trace. Columns: arrival = start (ms, assumed), duration = duration (ms, assumed), priority = priority

"pool.properties,lanes.properties": finished after 150ms, with at most 0 waiting
  limit          slots  queries  admitted  rejected  waited  peak running  mean wait  p50  p99  max  mean latency  p99 latency
  total              2        3         2         1       0             2          0    0    0    0         100ms        100ms
  lane low           1        2         1         1       0             1          0    0    0    0         100ms        100ms
  group default      -        3         2         1       0             2          0    0    0    0         100ms        100ms

  quarter        run times  queries  admitted  rejected  waited  peak running  mean wait  p50  p99  max  mean latency  p99 latency
  quickest  100ms to 100ms        1         1         0       0             1          0    0    0    0         100ms        100ms
  second    100ms to 100ms        1         0         1       0             0          -    -    -    -             -            -
  third     100ms to 100ms        1         1         0       0             1          0    0    0    0         100ms        100ms

  refused by  reason  queries  share
  lane low    full          1  33.3%

Run times are taken as given and do not stretch with load; --processors makes them. Waits are of admitted queries.
)");
}

TEST_CASE_METHOD(ReplayFolder, "a broker's HTTP threads bound the queries if nothing else does") {
  std::ofstream("four.csv") << "arrival_ms,duration_ms\n0,500\n0,500\n0,500\n0,500\n";
  std::ofstream("http.properties") << "druid.server.http.numThreads=2\n";
  const auto json =
      nlohmann::json::parse(replay_output("four.csv --config http.properties --json"));
  CHECK(json.at("admitted") == 4);
  CHECK(json.at("length_ms") == 1000);
}

TEST_CASE_METHOD(ReplayFolder, "replay reports the queries that rules stopped") {
  std::ofstream("long.csv") << "arrival_s,duration_s\n0,9\n0,1\n";
  std::ofstream("kill.sql")
      << "CREATE WORKLOAD POLICY slow CONDITIONS (query_time > 3000) ACTIONS (cancel_query)";
  const auto json = nlohmann::json::parse(replay_output("long.csv --config kill.sql --json"));
  CHECK(json.at("stopped") == 1);
  CHECK(json.at("length_ms") == 3001);
  CHECK(json.at("rules").dump() == R"([{"action":"cancel","count":1,"name":"slow"}])");
  const std::string text = replay_output("long.csv --config kill.sql");
  CHECK(mentions(text, "rejected  stopped  waited"));
  CHECK(mentions(text, "  rule  action  fired\n  slow  cancel      1\n"));
}

TEST_CASE_METHOD(ReplayFolder, "one config's figures are at the top of the JSON") {
  const auto json =
      nlohmann::json::parse(replay_output("t.csv --config one.json --json --speed 2"));
  CHECK(json.at("queries") == 3);
  CHECK(json.at("admitted") == 3);
  CHECK(json.at("rejected") == 0);
  CHECK(json.at("peak_running") == 1);
  // The last to arrive has the higher priority, and goes second.
  CHECK(json.at("wait_ms").at("p50") == 75);
  CHECK(json.at("wait_ms").at("p99") == 200);
  CHECK(json.at("wait_ms").at("max") == 200);
  CHECK(std::abs(json.at("wait_ms").at("mean").get<double>() - 275.0 / 3) < 1e-9);
}

TEST_CASE_METHOD(ReplayFolder, "replay says which format, columns and units it took") {
  std::ofstream("r.csv") << "start_time,elapsed_time,queue_time,status\n0,5000,1000,success\n"
                            "1000,,0,failed\n2000,9,0,running\n";
  const auto json = nlohmann::json::parse(replay_output("r.csv --config one.json --json"));
  CHECK(json.at("format") == "redshift");
  CHECK(json.at("columns").at("queued") == "queue_time");
  CHECK(json.at("units").at("duration") == "us");
  CHECK(json.at("passed_over").at("unfinished queries") == 1);
  CHECK(json.at("estimated_rows") == 1);
  CHECK(json.at("length_ms") == 8);
  CHECK(mentions(replay_output("r.csv --config one.json --format plain"),
                 "Read as a plain trace. Columns: arrival = start_time (ms, assumed)"));
}

TEST_CASE_METHOD(ReplayFolder, "the queries' text is read only for a config that selects by it") {
  std::ofstream("sql.csv") << "start,duration,query\n0,1,insert into t\n0,1,select 1\n";
  std::ofstream("text.json") << R"({"version": 1, "groups": [{"name": "etl"}],
                                    "selectors": [{"text": {"regex": "insert.*"}, "group": "etl"}]})";
  const auto json = nlohmann::json::parse(replay_output("sql.csv --config text.json --json"));
  CHECK(json.at("groups").at(0).at("name") == "etl");
  CHECK(json.at("groups").at(0).at("admitted") == 1);
  CHECK(!mentions(replay_output("sql.csv --config one.json"), "text ="));
  CHECK(mentions(replay_output("t.csv --config text.json"), "go by text, which the log lacks"));
}

TEST_CASE_METHOD(ReplayFolder, "several configs are compared, and each is swept") {
  const std::string arguments =
      "t.csv --config one.json --config strict.json --sweep total=1..4 --p99 50ms";
  const auto json = nlohmann::json::parse(replay_output(arguments + " --json")).at("configs");
  CHECK(json.at(0).at("sweep").at("smallest") == 2);
  CHECK(json.at(1).at("sweep").at("smallest") == 3);
  CHECK(json.at(1).at("refusals").at(0).at("reason") == "full");
  const std::string text = replay_output(arguments);
  CHECK(mentions(text, "gives a p99 wait of at most 50ms and none refused is 3."));
  CHECK(mentions(text, "Compared\n"));
}

TEST_CASE_METHOD(ReplayFolder, "users' text stays text, and odd outcomes are explained") {
  std::ofstream("<u>.csv") << "start,duration,lane,<q>\n0,1,<script>\x1b\xff,a\n0,1,<s>,b\n";
  std::ofstream("<em>.json") << R"({"version": 1, "total": {"queue_timeout": "forever"},
                                    "lanes": [{"name": "<s>", "max_concurrency": 0}]})";
  const std::string arguments =
      "<u>.csv --user <q> --config <em>.json --sweep lane:<s>=0..1 --p99 1s --html p.html";
  const std::string text = replay_output(arguments);
  CHECK(mentions(text, "1 of the queries would wait for ever"));
  CHECK(mentions(text, "--ignore lane leaves that column out"));
  CHECK(!mentions(text, "\x1b"));
  CHECK(nlohmann::json::parse(replay_output(arguments + " --json")).at("never_started") == 1);

  std::ifstream file("p.html");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  CHECK(mentions(page, "&lt;script&gt;"));
  CHECK(mentions(page, "do not stretch with load"));
  for (const char* part :
       {"<script", "<u>", "<q>", "<s>", "<em>", "\xff", "src=", "href=", "url(", "nan", "inf"}) {
    INFO(part);
    CHECK(!mentions(page, part));
  }
}

TEST_CASE_METHOD(ReplayFolder, "replay tells bad usage from a bad file") {
  struct Case {
    std::string arguments;
    ExitCode code;
    std::string message;
  };
  const std::string good = "t.csv --config one.json ";
  for (const Case& each : std::initializer_list<Case>{
           {"t.csv", ExitCode::bad_usage, "--config is required"},
           {good + "--speed 0", ExitCode::bad_usage, "--speed: expected a number above 0"},
           {good + "--duration-unit weeks", ExitCode::bad_usage, "expected ns, us"},
           {good + "--format redshfit", ExitCode::bad_usage, "did you mean \"redshift\""},
           {good + "--decimal-mark dot", ExitCode::bad_usage, "expected point or comma"},
           {good + "--p99 1s", ExitCode::bad_usage, "requires --sweep"},
           {good + "--sweep total=5..1", ExitCode::bad_usage, "such as total=4..32"},
           {good + "--sweep low=1", ExitCode::bad_usage, "expected total, lane:NAME"},
           {good + "--sweep total=1..2000000000", ExitCode::bad_usage, "at most 256 values"},
           {good + "--sweep lane:x=1", ExitCode::bad_file, "one.json: there is no lane \"x\""},
           {good + "--html ./t.csv", ExitCode::bad_file, "t.csv: --html would overwrite"},
           {good + "--html no/p.html", ExitCode::bad_file, "no/p.html: No such file"},
           {good + "--config no.json", ExitCode::bad_file, "no.json: "},
           {"no.csv --config one.json", ExitCode::bad_file, "no.csv: No such file"},
       }) {
    const Printed printed = run_command("replay " + each.arguments);
    INFO(each.arguments << "\n" << printed.err);
    CHECK(printed.code == each.code);
    CHECK(mentions(printed.err, each.message));
  }
}

TEST_CASE("progress shows only once a job is long") {
  const auto shown = [](bool is_terminal) {
    std::ostringstream out;
    {
      ProgressLine line(out, is_terminal, TimePoint());
      line.show("Reading", 0.1, TimePoint(900ms));
      line.show("Reading", 0.25, TimePoint(1s));
      line.show("Reading", 0.5, TimePoint(2s));
    }
    return out.str();
  };
  CHECK(shown(false) == "Reading: 25%\n");
  CHECK(shown(true) == "\r\x1b[KReading: 25%\r\x1b[KReading: 50%\r\x1b[K");
}

TEST_CASE("figures are rounded for reading, but never into none or all") {
  CHECK(readable_time(999'600us) == "1s");
  CHECK(readable_time(85'512ms) == "85.5s");
  CHECK(readable_time(3h) == "3h");
  CHECK(readable_share(1, 1'000'000) == "<0.1%");
  CHECK(readable_share(999'999, 1'000'000) == ">99.9%");
}

}  // namespace
}  // namespace laneway::cli

#include "laneway/config/decision_log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

#include "laneway/laneway.h"
#include "laneway/manual_clock.h"
#include "support/catch.h"
#include "support/scratch_file.h"

namespace laneway {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

std::vector<json> lines_in(std::istream&& in) {
  std::vector<json> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(json::parse(line));
  return lines;
}

struct Logged {
  explicit Logged(DecisionLogOptions options = {.flush_every = forever},
                  const Config& config = {}) {
    options.clock = clock;
    auto opened = DecisionLog::open(file.path, options);
    REQUIRE(opened.ok());
    log = *opened;
    scheduler = *QueryScheduler::create(config, {.clock = clock, .observer = log->observer()});
  }

  void run(const Query& query) const { scheduler->acquire(query).release(); }

  [[nodiscard]] std::vector<json> lines() const {
    REQUIRE(log->flush().ok());
    return lines_in(std::ifstream(file.path));
  }

  ScratchFile file{"decisions.jsonl"};
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(86'400));
  std::shared_ptr<DecisionLog> log;
  std::unique_ptr<QueryScheduler> scheduler;
};

TEST_CASE("each query has one line, written when it ends or is refused") {
  const Logged logged({.flush_every = forever},
                      {.lanes = {{"low", {.max_concurrency = 2, .max_queue_size = 1}}}});
  const std::array<std::string_view, 2> tags{"a", "b"};
  Slot first = logged.scheduler->acquire({.priority = -1,
                                          .lane = "low",
                                          .user = "ann",
                                          .cost = 2.5,
                                          .slots = 2,
                                          .memory = 1_KiB,
                                          .timeout = 3s,
                                          .id = "q1",
                                          .fingerprint = UINT64_MAX,
                                          .tags = tags});
  Slot second;
  Waiter waiter([&](Slot slot) { second = std::move(slot); });
  logged.clock->advance(1s);
  REQUIRE(!logged.scheduler->submit({.lane = "low"}, waiter));
  logged.run({.lane = "low"});
  logged.clock->advance(2s);
  CHECK(first.checkpoint({.rows = 7, .cpu_time = 1s}));
  first.release();
  logged.clock->advance(5s);
  second.fail();
  second.release();

  const std::vector<json> lines = logged.lines();
  REQUIRE(lines.size() == 3);
  CHECK(lines[0] == R"({"laneway_log": 1, "arrival": "1970-01-02T00:00:01.000000000Z",
      "outcome": "refused", "wait_ns": 0, "latency_ns": 0, "reason": "queue_full",
      "limit_kind": "lane", "limit": "low", "in_lane": "low", "in_group": "default",
      "lane": "low"})"_json);
  CHECK(lines[1] == R"({"laneway_log": 1, "arrival": "1970-01-02T00:00:00.000000000Z",
      "outcome": "finished", "wait_ns": 0, "latency_ns": 3000000000, "cpu_ns": 1000000000,
      "id": "q1", "in_lane": "low", "in_group": "default", "lane": "low", "user": "ann",
      "tags": ["a", "b"], "priority": -1, "slots": 2, "cost": 2.5, "timeout_ns": 3000000000,
      "fingerprint": "18446744073709551615", "memory_bytes": 1024, "scan_rows": 7})"_json);
  CHECK(lines[2]["outcome"] == "failed");
  CHECK(lines[2]["wait_ns"] == 2'000'000'000);
  CHECK(lines[2]["latency_ns"] == 7'000'000'000);
  CHECK(std::filesystem::status(logged.file.path).permissions() ==
        (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write));
}

TEST_CASE("a user's text stays text, on one line") {
  const Logged logged;
  const std::string forged("\"}\n{\"laneway_log\":1,\"dropped\":9}\r\x1b[2J\0\\", 38);
  const std::string huge(100'000, 'x');
  logged.run({.user = forged, .source = "a\xff-b", .query_type = huge});
  const std::vector<json> lines = logged.lines();
  REQUIRE(lines.size() == 1);
  CHECK(lines[0]["user"] == forged);
  CHECK(lines[0]["source"] == "a\uFFFD-b");
  CHECK(lines[0]["query_type"] == huge.substr(0, 2048));
}

TEST_CASE("what does not fit is dropped, and counted in the file too") {
  const Logged logged({.flush_every = forever, .buffer_size = 4_KiB});
  for (int i = 0; i < 100; ++i) logged.run({});
  const std::vector<json> lines = logged.lines();
  const auto [written, dropped] = logged.log->counts();
  CHECK(dropped > 0);
  CHECK(written + dropped == 100);
  CHECK(std::ssize(lines) == written + 1);
  CHECK(lines.back()["dropped"] == dropped);

  logged.run({});
  CHECK(logged.lines().size() == lines.size() + 1);
}

TEST_CASE("a file that takes nothing for a while holds up no query, and gets whole lines later") {
  const ScratchFile pipe("decisions.pipe");
  REQUIRE(mkfifo(pipe.path.c_str(), S_IRUSR | S_IWUSR) == 0);
  const int reader = open(pipe.path.c_str(), O_RDONLY | O_NONBLOCK);
  fcntl(reader, F_SETPIPE_SZ, 4096);
  const auto log = *DecisionLog::open(pipe.path, {.flush_every = forever});
  const auto scheduler = *QueryScheduler::create({}, {.observer = log->observer()});
  for (int i = 0; i < 1000; ++i) scheduler->acquire({}).release();
  CHECK(!log->flush().ok());

  std::string text;
  std::array<char, 4096> block{};
  for (bool is_done = false; !is_done;) {
    is_done = log->flush().ok();
    for (ssize_t size = 0; (size = read(reader, block.data(), block.size())) > 0;) {
      text.append(block.data(), static_cast<std::size_t>(size));
    }
  }
  close(reader);
  CHECK(lines_in(std::istringstream(text)).size() == 1000);
  CHECK(log->counts().written == 1000);
}

TEST_CASE("a log can be rotated, and starts a new line after one that a crash has cut") {
  const Logged logged;
  const ScratchFile old("decisions.1");
  logged.run({.id = "before"});
  std::filesystem::rename(logged.file.path, old.path);
  std::ofstream(logged.file.path) << "{}";
  REQUIRE(logged.log->reopen().ok());
  logged.run({.id = "after"});
  CHECK(lines_in(std::ifstream(old.path)).at(0)["id"] == "before");
  CHECK(logged.lines().at(1)["id"] == "after");
}

TEST_CASE("a bad path or option is an error that names it") {
  const auto error = [](const char* path, const DecisionLogOptions& options) {
    return std::string(DecisionLog::open(path, options).status().message());
  };
  CHECK(error("/no/such/log", {}) == "/no/such/log: No such file or directory");
  CHECK(error("/no/such/log", {.flush_every = 0s}).starts_with("flush_every"));
  CHECK(error("/no/such/log", {.buffer_size = Bytes(1)}).starts_with("buffer_size"));
}

TEST_CASE("racing threads' queries are each written once or counted, by the log's own thread") {
  constexpr int each = 2000;
  Logged logged({.flush_every = 100us, .buffer_size = 16_KiB});
  std::vector<std::jthread> threads;
  for (const char* name : {"a", "b", "c"}) {
    threads.emplace_back([&logged, name] {
      for (int i = 0; i < each; ++i) logged.run({.user = fmt::format("{}{}", name, i)});
    });
  }
  threads.clear();
  while (logged.log->counts().written == 0) std::this_thread::yield();
  logged.scheduler.reset();
  logged.log.reset();

  std::set<std::string> users;
  std::int64_t dropped = 0;
  for (const json& line : lines_in(std::ifstream(logged.file.path))) {
    dropped += line.value("dropped", 0);
    if (line.contains("user")) REQUIRE(users.insert(line["user"].get<std::string>()).second);
  }
  CHECK(std::ssize(users) + dropped == 3 * each);
}

}  // namespace
}  // namespace laneway

// Runs for LANEWAY_SOAK_SECONDS, or 4. Workers are restarted in the first half, and the memory of
// the last one is watched in the second.

#include <fmt/ranges.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "fixture.h"

namespace laneway::testbed {
namespace {

const std::array<std::string, 5> soak_configs{
    "",
    two_slots,
    R"({"total": {"max_concurrency": 3, "queue_timeout": "30ms", "max_queue_size": 4,
        "rules": [{"run_time": "15ms", "action": "cancel"}]}})",
    R"({"groups": [{"name": "${USER}", "max_concurrency": 1}], "selectors": [{"group": "${USER}"}]})",
    "{not json",
};

const std::array<std::string, 10> soak_statements{
    "SELECT n FROM things WHERE id = 1",
    "SELECT 1; SELECT 1; SELECT 1; SELECT 1",
    "SELECT pg_sleep(random() / 40)",
    "SELECT 1 / n FROM things",
    "BEGIN; UPDATE things SET n = 0 WHERE id = 1; SELECT count(*) FROM things; COMMIT",
    "BEGIN; SELECT pg_advisory_xact_lock(5); SELECT 1; COMMIT",
    "DECLARE kept CURSOR WITH HOLD FOR TABLE things; COMMIT; FETCH kept; CLOSE ALL",
    "SET LOCAL parallel_setup_cost = 0; SET LOCAL min_parallel_table_scan_size = 0; "
    "SELECT count(*) FROM many",
    "SET LOCAL application_name = other; ANALYZE things",
    "TABLE laneway_running",
};

/// Counts replies by their SQLSTATE.
class Replies {
 public:
  void add(const Reply& reply) {
    const std::lock_guard lock(mutex_);
    ++counts[reply.error.empty() ? "ok" : reply.sqlstate.empty() ? "lost" : reply.sqlstate];
  }

  std::map<std::string, std::int64_t> counts;

 private:
  std::mutex mutex_;
};

void be_client(const std::stop_token& stop, const Server& server, unsigned seed, Replies& replies) {
  std::mt19937 random(seed);
  while (!stop.stop_requested()) {
    try {
      Session session = server.connect(seed % 2 == 0 ? "ann" : "bob");
      while (!stop.stop_requested()) {
        const std::string& sql = soak_statements.at(random() % soak_statements.size());
        if (random() % 500 == 0) {
          session.send(sql);
          break;
        }
        const Reply reply = session.attempt(sql);
        replies.add(reply);
        if (!reply.error.empty()) session.run("ROLLBACK; CLOSE ALL");
      }
    } catch (const std::runtime_error& error) {
      if (contains(error.what(), "hung"))
        replies.add({.rows = {}, .sqlstate = "hung", .error = "hung"});
    }
  }
}

std::int64_t private_kib(int pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return std::stoll(status.substr(status.find("RssAnon:") + 8));
}

TEST_CASE("A soak leaves nothing charged, and the worker's memory flat", "[soak]") {
  const char* setting = std::getenv("LANEWAY_SOAK_SECONDS");
  const std::chrono::duration<double> length(setting != nullptr ? std::stod(setting) : 4);
  Server server("");
  Replies replies;
  std::map<std::string, int> upsets;
  std::vector<std::int64_t> memory;
  {
    std::vector<std::jthread> clients;
    for (unsigned seed = 0; seed < 12; ++seed) {
      clients.emplace_back(be_client, std::cref(server), seed, std::ref(replies));
    }
    std::mt19937 random(1);
    const auto signal_one = [&](const char* function) {
      server.admin.run(fmt::format(R"(SELECT {}(pid) FROM (SELECT pid FROM pg_stat_activity
        WHERE usename IN ('ann', 'bob') AND leader_pid IS NULL ORDER BY random() LIMIT 1) one)",
                                   function));
      ++upsets[function];
    };
    const auto start = std::chrono::steady_clock::now();
    while (std::chrono::steady_clock::now() - start < length) {
      const double part = (std::chrono::steady_clock::now() - start) / length;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (const auto pick = random() % 40; pick == 0 && part < 0.5) {
        server.restart_worker();
        ++upsets["restart"];
      } else if (pick < 4) {
        server.configure(soak_configs.at(random() % soak_configs.size()));
        ++upsets["reload"];
      } else {
        signal_one(pick < 12 ? "pg_terminate_backend" : "pg_cancel_backend");
      }
      if (part >= 0.6 + 0.1 * static_cast<double>(memory.size()) - 0.01) {
        memory.push_back(private_kib(server.worker_pid()));
      }
    }
  }
  memory.push_back(private_kib(server.worker_pid()));
  if (setting != nullptr) {
    WARN(fmt::format("replies: {}\nupsets: {}\nthe worker's KiB: {}", replies.counts, upsets,
                     memory));
  }

  CHECK(replies.counts["ok"] > 0);
  for (const char* expected : {"ok", "lost", "22012", "53000", "57014", "57P01"}) {
    replies.counts.erase(expected);
  }
  CHECK(fmt::format("{}", replies.counts) == "{}");
  // A config that learns has a table of about 2 MiB, which comes and goes.
  CHECK(memory.back() - memory.front() < 5 * 1024);
  CHECK_FALSE(contains(server.log(), "does not answer"));
}

}  // namespace
}  // namespace laneway::testbed

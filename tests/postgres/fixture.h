#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "support/catch.h"
#include "testbed/cluster.h"

namespace laneway::testbed {

inline const std::string one_slot = R"({"total": {"max_concurrency": 1}})";
inline const std::string two_slots = R"({"total": {"max_concurrency": 2}})";

/// It runs until `Server::open_gate`.
inline const std::string at_gate = "SELECT pg_advisory_xact_lock_shared(0)";

/// A test's use of a running server. That has the ordinary roles ann and bob, who may do anything
/// with the tables `things` (ids 1 and 2, and n = 0) and `many` (ids 1 to 20,000).
class Server {
 public:
  /// Uses the cluster that the tests share, with a new worker. `config` is a file's text, if any.
  explicit Server(const std::string& config, std::string settings = "");
  /// Starts `own`, which the test may stop.
  Server(Cluster& own, const std::string& config, std::string settings = "");
  /// Checks that nothing is left charged, and that no process has crashed.
  ~Server();

  void configure(const std::string& config, const std::string& settings = "");

  [[nodiscard]] Session connect(const std::string& user = "ann") const {
    return cluster.connect(user);
  }
  /// A new session whose statement has a slot, and has come to wait for a lock.
  Session holder(const std::string& sql = at_gate, const std::string& user = "ann");
  /// A new session whose statement is queued.
  Session waiter(const std::string& sql = "SELECT 1", const std::string& user = "ann");
  void send_and_queue(Session& session, const std::string& sql);
  void send_and_block(Session& session, const std::string& sql);
  void open_gate() { admin.run("SELECT pg_advisory_unlock(0)"); }
  void close_gate() { admin.run("SELECT pg_advisory_lock(0)"); }

  /// Throws unless the superuser's query comes to give these rows.
  void await(const std::string& sql, const std::string& rows = "t");
  void await_log(const std::string& text) const;
  /// What has been logged since the test began.
  [[nodiscard]] std::string log() const { return cluster.log().substr(log_start_); }

  /// Columns of the total's row in laneway_limits.
  std::string total(const std::string& columns);
  /// Columns of a session's row in a view.
  std::string row(const std::string& view, const Session& session, const std::string& columns);
  int worker_pid() {
    return static_cast<int>(admin.number("SELECT worker_pid FROM laneway_status"));
  }
  void restart_worker();
  void cancel(const Session& session);
  void terminate(const Session& session);

  Cluster& cluster;
  Session admin;

 private:
  std::string settings_;
  std::size_t log_start_ = 0;
};

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace laneway::testbed

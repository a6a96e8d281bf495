#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>
#include <utility>

#include "sql_server/sql_server.h"
#include "support/catch.h"

namespace laneway::test {

using nlohmann::json;

inline const std::string endless_sql =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

inline const httplib::Headers with_token = {{"Authorization", "Bearer open sesame"}};

/// The status is 0 if no answer came.
inline httplib::Response answer_of(const httplib::Result& result) {
  httplib::Response none;
  none.status = 0;
  return result ? *result : none;
}

inline std::string message_of(const httplib::Response& response) {
  return json::parse(response.body).at("errorMessage");
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// A server on a free loopback port, and the means to call it.
class Served {
 public:
  explicit Served(Config config = {}, int threads = 32)
      : Served(LoadedConfig{std::move(config)}, threads) {}

  Served(LoadedConfig loaded, int threads, SnapshotOptions metrics = {}) {
    auto started = sql_server::SqlServer::start(database(), {.loaded = std::move(loaded),
                                                             .token = "open sesame",
                                                             .threads = threads,
                                                             .metrics = metrics});
    REQUIRE(started.ok());
    server_ = *std::move(started);
  }

  static const workload::Database& database() {
    static const workload::Database shop = sql_server::open_database().value();
    return shop;
  }

  [[nodiscard]] int port() const { return server_->port(); }
  [[nodiscard]] QueryScheduler& scheduler() const { return server_->scheduler(); }
  [[nodiscard]] Snapshot snapshot() const { return scheduler().snapshot(); }

  [[nodiscard]] httplib::Client client() const {
    httplib::Client made("127.0.0.1", port());
    made.set_read_timeout(std::chrono::minutes(1));
    return made;
  }

  [[nodiscard]] httplib::Response get(const std::string& path) const {
    return answer_of(client().Get(path));
  }
  [[nodiscard]] httplib::Response post(const json& body,
                                       const httplib::Headers& headers = {}) const {
    return answer_of(client().Post("/sql", headers, body.dump(), "application/json"));
  }
  [[nodiscard]] httplib::Response sql(const std::string& query,
                                      const json& context = nullptr) const {
    return post({{"query", query}, {"context", context}});
  }
  [[nodiscard]] httplib::Response admin(const std::string& statement) const {
    return post({{"query", statement}}, with_token);
  }

  /// Waits until just so many queries run and wait.
  void await(std::int64_t running, std::int64_t waiting) const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    LimitSnapshot total = snapshot().total;
    while ((total.running != running || total.waiting != waiting) &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      total = snapshot().total;
    }
    REQUIRE(total.running == running);
    REQUIRE(total.waiting == waiting);
  }

 private:
  std::unique_ptr<sql_server::SqlServer> server_;
};

/// A query sent in the background. Its client hangs up when this is destroyed.
class Pending {
 public:
  explicit Pending(const Served& served, const json& context = nullptr,
                   const std::string& query = endless_sql)
      : client_(served.client()) {
    client_.set_keep_alive(true);
    const std::string body = json{{"query", query}, {"context", context}}.dump();
    answer_ = std::async(std::launch::async, [this, body] {
      return answer_of(client_.Post("/sql", body, "application/json"));
    });
  }
  ~Pending() { client_.stop(); }

  httplib::Response answer() { return answer_.get(); }

 private:
  httplib::Client client_;
  std::future<httplib::Response> answer_;
};

}  // namespace laneway::test

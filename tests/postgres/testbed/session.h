#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <string>

namespace laneway::testbed {

/// What came of some SQL.
struct Reply {
  /// The rows of the last statement that had any: a line each, with "|" between the cells.
  std::string rows;
  /// These two are empty if there was no error. A lost connection has no SQLSTATE.
  std::string sqlstate;
  std::string error;
};

/// A connection to a server.
class Session {
 public:
  /// Throws if it cannot connect.
  explicit Session(const std::string& address);

  /// Returns the rows, or throws on an error.
  std::string run(const std::string& sql);
  std::int64_t number(const std::string& sql) { return std::stoll(run(sql)); }
  Reply attempt(const std::string& sql);

  /// Returns at once; `reply` or `finish` must follow.
  void send(const std::string& sql);
  /// Throws if that takes so long that the server must have hung.
  Reply reply();
  /// The same, but it also throws on an error.
  std::string finish();

  void disconnect() { connection_.reset(); }

  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] PGconn* connection() const { return connection_.get(); }

 private:
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
  int pid_;
};

}  // namespace laneway::testbed

#pragma once

#include <cstdint>
#include <string>

#include "laneway/query_scheduler.h"

namespace laneway::postgres {

/// Gives the scheduler its config, and keeps that and what it has learned across restarts.
class Configuration {
 public:
  /// For a server with no config file.
  static Config built_in();

  explicit Configuration(QueryScheduler& scheduler) : scheduler_(scheduler) {}

  /// Follows the settings. A file that is bad is logged, and the last good config stays in force.
  void load();
  void save_learned();

  /// Where the config in force came from.
  [[nodiscard]] const std::string& source() const { return source_; }
  /// Empty if the last load went well.
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] std::int64_t reloads() const { return loads_ - 1; }

 private:
  absl::Status load_file(const std::string& path);
  absl::Status apply(Config config, std::string source);
  void load_learned();

  QueryScheduler& scheduler_;
  /// As it was written, before it was fitted to the server.
  Config config_ = built_in();
  std::string source_ = "built in";
  std::string error_;
  std::int64_t loads_ = 0;
  std::string saved_;
};

}  // namespace laneway::postgres

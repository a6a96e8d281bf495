#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "testbed/installation.h"
#include "testbed/process.h"
#include "testbed/session.h"

namespace laneway::testbed {

/// A PostgreSQL server in a temporary folder, which listens only on a socket there. Its superuser
/// is "postgres", and it has the extension preloaded.
class Cluster {
 public:
  /// Makes one, or a standby of `primary`, and leaves it stopped.
  explicit Cluster(const Cluster* primary = nullptr);
  ~Cluster();

  /// `settings` are lines of postgresql.conf, in place of those that were given before.
  void start(const std::string& settings = "");
  void stop();
  /// Returns once the worker has read them.
  void reload(const std::string& settings);
  /// Writes a config file, and returns the setting that names it.
  [[nodiscard]] std::string config_file(const std::string& text,
                                        const std::string& name = "laneway.json") const;

  [[nodiscard]] std::string address(const std::string& user = "postgres",
                                    const std::string& database = "postgres") const;
  [[nodiscard]] Session connect(const std::string& user = "postgres",
                                const std::string& database = "postgres") const {
    return Session(address(user, database));
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] std::filesystem::path data() const { return folder() / "data"; }
  [[nodiscard]] std::string log() const { return read_file(folder() / "log"); }

 private:
  void write_settings(const std::string& settings) const;

  const Installation& installation_ = Installation::get();
  TemporaryFolder folder_;
  std::optional<Process> postmaster_;
};

}  // namespace laneway::testbed

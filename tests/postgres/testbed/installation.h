#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "testbed/process.h"

namespace laneway::testbed {

using Command = std::vector<std::string>;

/// A temporary copy of the PostgreSQL that the build is for, with the extension installed in it.
class Installation {
 public:
  /// The first call makes it, and clears the environment of all that could send a client to another
  /// server.
  static const Installation& get();

  [[nodiscard]] std::string program(const std::string& name) const { return programs_ / name; }
  /// Copies in a program from elsewhere, so that the server's account can run it.
  [[nodiscard]] std::string add_program(const std::filesystem::path& path) const;
  /// A server that cannot be moved, such as conda-forge's, still looks in its own folders. These
  /// lines of postgresql.conf show it the copy.
  [[nodiscard]] std::string settings() const;
  /// SQL that makes the extension's views. Before version 18, such a server cannot be shown the
  /// control file, and is given the script itself.
  [[nodiscard]] std::string create_extension() const;

 private:
  Installation();

  [[nodiscard]] std::string copy_of(const std::filesystem::path& path) const {
    return root_.path() / path.relative_path();
  }

  TemporaryFolder root_;
  std::filesystem::path programs_;
};

/// PostgreSQL will not run as root, so for root these two use the account "nobody". A command gets
/// SIGQUIT if this process dies.
Command as_server_account(const Command& command);
void give_to_server_account(const std::filesystem::path& folder);

/// Throws, with the output, if it fails.
void run_to_end(const Command& command);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, const std::string& text);

}  // namespace laneway::testbed

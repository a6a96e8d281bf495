#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "laneway/config/druid/request.h"
#include "laneway/config/druid/router.h"
#include "laneway/config/druid/rules.h"
#include "laneway/config/druid/server_selection.h"
#include "laneway/config/note.h"
#include "laneway/config_file.h"

namespace laneway::druid {

/// The most properties that one file may have.
inline constexpr std::size_t max_properties = 100'000;

/// What a properties file says about its own process. Files do not conflict over these.
struct Process {
  std::string file{};
  /// `druid.service`; empty if it is not set.
  std::string service{};
  std::string tier = std::string(default_tier);
  int priority = 0;

  friend bool operator==(const Process&, const Process&) = default;
};

/// All that a set of Druid files says about admission, routing and tiers. A plain value.
struct Deployment {
  /// For a broker's scheduler; `load_config` gives just this. It has passed `validate`.
  Config config{};
  /// `druid.server.http.numThreads`, for the host to size its own pool by.
  std::optional<int> http_threads{};
  ContextPolicy context_policy{};
  Router router{};
  RuleBook rules{};
  ServerSelection server_selection{};
  /// One for each file that sets `druid.service`, `druid.server.tier` or `druid.server.priority`.
  std::vector<Process> processes{};
  std::vector<Note> notes{};
};

/// Combines properties files, Docker environment files and JSON files of rules. The environment
/// overrides a service's file, and that `common.runtime.properties`; any other conflict is an
/// error. An error starts with "file:line:column: ".
absl::StatusOr<Deployment> load_deployment(const std::vector<std::filesystem::path>& paths);
absl::StatusOr<Deployment> load_deployment_texts(const std::vector<ConfigText>& texts);

}  // namespace laneway::druid

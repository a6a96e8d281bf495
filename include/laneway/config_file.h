#pragma once

// Needs the library laneway::config.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "laneway/config.h"
#include "laneway/config/note.h"
#include "laneway/config/sql_state.h"

namespace laneway {

/// The largest file or text that is read, in bytes.
inline constexpr std::size_t max_config_size = std::size_t{64} << 20U;
/// How deep JSON arrays and objects may nest.
inline constexpr std::size_t max_json_depth = 64;
/// How many values a JSON file may have, at all levels together.
inline constexpr std::size_t max_json_values = 2'000'000;
/// How many words, strings and symbols a file of SQL may have.
inline constexpr std::size_t max_sql_tokens = 5'000'000;
/// How many groups files may declare, and as many selectors, users, policies and tables.
inline constexpr std::size_t max_declarations = 200'000;

enum class Dialect : std::uint8_t { native, druid, drill, doris, trino };

std::string_view to_string(Dialect dialect);
/// The dialect of this name, in any letter case.
absl::StatusOr<Dialect> parse_dialect(std::string_view name);

/// What the files do not say about themselves or about this node.
struct LoadOptions {
  /// Unset, it is told from each file's extension and content.
  std::optional<Dialect> dialect{};
  /// The Doris backend to build for, as "host:port". Unset, every group applies.
  std::optional<std::string> backend{};
  /// Which Doris the statements were written for, where its defaults differ.
  DorisEdition doris_edition = DorisEdition::tag;
  /// This node's memory. It becomes `Config::memory_size`, whatever the files say.
  std::optional<Bytes> memory_size{};
  /// Whether the host has a cluster coordinator, which makes Drill's limits cluster-wide.
  bool has_coordinator = false;
};

/// A file's content. Messages call it `name`, whose extension helps to tell the dialect.
struct ConfigText {
  std::string name{};
  std::string text{};
};

struct LoadedConfig {
  /// It has passed `validate`.
  Config config{};
  Dialect dialect = Dialect::native;
  std::vector<Note> notes{};
  /// What Drill or Doris statements set, for placement and for `SqlAdmin` to carry on from.
  std::optional<SqlState> sql{};
  /// How many requests the files give the host's own server threads for, as Druid's HTTP count
  /// does. No more queries than that reach the scheduler at once, whatever `config` allows.
  std::optional<int> handler_threads{};
};

/// Reads a file of any dialect. An error starts with "file:line:column: ".
absl::StatusOr<Config> load_config(const std::filesystem::path& path,
                                   const LoadOptions& options = {});

/// Combines files of one dialect, in order. A conflict between them is an error.
absl::StatusOr<LoadedConfig> load_config_files(const std::vector<std::filesystem::path>& paths,
                                               const LoadOptions& options = {});
absl::StatusOr<LoadedConfig> load_config_texts(const std::vector<ConfigText>& texts,
                                               const LoadOptions& options = {});

/// Each file may have `max_config_size` bytes.
absl::StatusOr<ConfigText> read_config_text(const std::filesystem::path& path);
absl::StatusOr<std::vector<ConfigText>> read_config_texts(
    const std::vector<std::filesystem::path>& paths);

/// The config as native JSON, which loads as an equal one. It fails for a config that is not valid,
/// or that holds a host's own function or matcher, or text that is not UTF-8.
absl::StatusOr<std::string> to_json(const Config& config);

}  // namespace laneway

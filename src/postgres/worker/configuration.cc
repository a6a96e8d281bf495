#include "postgres/worker/configuration.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>
#include <variant>

#include "laneway/config_file.h"
#include "postgres/office.h"
#include "postgres/settings.h"
#include "postgres/worker/log.h"

namespace laneway::postgres {
namespace {

// In the data folder, beside PostgreSQL's own statistics.
constexpr const char* learned_file = PGSTAT_STAT_PERMANENT_DIRECTORY "/laneway.learned";
constexpr const char* last_good_file = PGSTAT_STAT_PERMANENT_DIRECTORY "/laneway.last_good.json";

std::string text_of(const absl::Status& status) { return std::string(status.message()); }

// It is not synced, which would stall admission. What a crash of the machine damages fails to load.
bool store(const char* path, std::string_view text) {
  const std::string draft = fmt::format("{}.new", path);
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  // Renaming over a file would make ext4 start writing this one out.
  if (file) std::remove(path);
  if (file && std::rename(draft.c_str(), path) == 0) return true;
  log_line(WARNING, "could not write {}: {}", path, std::strerror(errno));
  return false;
}

/// Each waiter has a connection, and some must be left for statements that would not wait.
std::int64_t most_waiters() {
  return std::max(std::min(MaxConnections * 9 / 10, ordinary_connections() - 2), 1);
}

bool needs_engine(const Limit& limit) {
  return limit.max_cpu || limit.max_read_rate || (limit.quota && limit.quota->bytes) ||
         std::any_of(limit.rules.begin(), limit.rules.end(),
                     [](const Rule& rule) { return rule.bytes || rule.memory; });
}

void warn_of_limits(const Snapshot& snapshot, const std::string& path) {
  bool has_unenforced = needs_engine(snapshot.total.limit);
  for (const auto* limits : {&snapshot.lanes, &snapshot.groups}) {
    for (const LimitSnapshot& one : *limits) has_unenforced |= needs_engine(one.limit);
  }
  if (has_unenforced) {
    log_line(WARNING,
             "{}: max_cpu, max_read_rate, and rules and quotas on bytes or memory are not applied "
             "in PostgreSQL",
             path);
  }
  if (snapshot.total.limit.queue_timeout == Timeout(forever)) {
    log_line(LOG,
             "{}: the total has no queue_timeout, so a dblink to this server can wait for ever",
             path);
  }
}

}  // namespace

Config Configuration::built_in() {
  Config config = self_tuning_config();
  const auto& laning = std::get<LearnedLaning>(config.laning);
  for (Lane& lane : config.lanes) {
    // Quick statements wait for locks and disks, and a slow one among them cannot be paused. A
    // bound would leave the rest queued behind those.
    if (lane.name == laning.short_lane) lane.limit.max_concurrency = unlimited;
    if (auto automatic = lane.limit.max_concurrency.automatic()) {
      automatic->queue_per_slot.reset();
      lane.limit.max_concurrency = *automatic;
    }
  }
  return config;
}

void Configuration::load() {
  save_learned();
  const std::string path = settings.config_file;
  const absl::Status status = path.empty() ? apply(built_in(), "built in") : load_file(path);
  error_ = text_of(status);
  if (!status.ok()) {
    absl::StatusOr<Config> last_good = loads_ == 0 ? load_config(last_good_file) : status;
    // Even so, the mode may have changed.
    if (!last_good.ok() || !apply(*std::move(last_good), last_good_file).ok()) {
      apply(config_, source_).IgnoreError();
    }
    log_line(WARNING, "{}; the config in force is still: {}", error_, source_);
  } else if (path.empty()) {
    std::remove(last_good_file);
  }
  if (compute_query_id == COMPUTE_QUERY_ID_OFF) {
    log_line(WARNING, "compute_query_id is off, so nothing is learned of any statement");
  }
  load_learned();
  ++loads_;
}

absl::Status Configuration::load_file(const std::string& path) {
  absl::StatusOr<LoadedConfig> loaded = load_config_files({path});
  if (!loaded.ok()) return loaded.status();
  const bool is_new = loads_ == 0 || loaded->config != config_ || path != source_;
  if (const absl::Status status = apply(std::move(loaded->config), path); !status.ok()) {
    return absl::InvalidArgumentError(fmt::format("{}: {}", path, text_of(status)));
  }
  if (!is_new) return absl::OkStatus();
  log_line(LOG, "loaded {} as a {} config", path, to_string(loaded->dialect));
  for (const Note& note : loaded->notes) log_line(LOG, "{}", to_string(note));
  warn_of_limits(scheduler_.snapshot(), path);
  if (const absl::StatusOr<std::string> json = to_json(config_); json.ok()) {
    store(last_good_file, *json);
  }
  return absl::OkStatus();
}

absl::Status Configuration::apply(Config config, std::string source) {
  Config fitted = config;
  // When it is switched off, those that wait are let go.
  fitted.shadow |= settings.mode() != Mode::enforce;
  const std::int64_t most = most_waiters();
  fitted.total.max_queue_size =
      std::min(config.total.max_queue_size.value_or(unlimited).amount().value_or(most), most);
  if (absl::Status status = scheduler_.reconfigure(fitted); !status.ok()) return status;
  office->needs_text =
      std::any_of(config.selectors.begin(), config.selectors.end(),
                  [](const Selector& selector) { return selector.text.has_value(); });
  config_ = std::move(config);
  source_ = std::move(source);
  return absl::OkStatus();
}

void Configuration::load_learned() {
  std::error_code ignored;
  if (!scheduler_.shapes().empty() || !std::filesystem::exists(learned_file, ignored)) return;
  const absl::StatusOr<ConfigText> file = read_config_text(learned_file);
  const absl::Status status = file.ok() ? scheduler_.load_learned(file->text) : file.status();
  if (!status.ok() && !absl::IsFailedPrecondition(status)) {
    log_line(WARNING, "{} is ignored: {}", learned_file, text_of(status));
  }
}

// A config that learns nothing leaves the file for a later one that does.
void Configuration::save_learned() {
  if (scheduler_.shapes().empty()) return;
  std::string learned = scheduler_.save_learned();
  if (learned != saved_ && store(learned_file, learned)) saved_ = std::move(learned);
}

}  // namespace laneway::postgres

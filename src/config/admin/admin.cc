#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "config/admin/interpreter.h"
#include "config/admin/state.h"
#include "config/admin/vocabulary.h"
#include "config/doris/session.h"
#include "config/doris/show.h"
#include "config/drill/options.h"
#include "config/drill/queues.h"
#include "config/drill/session.h"
#include "config/sql/parser.h"
#include "config/status_macros.h"
#include "laneway/sql_admin.h"

namespace laneway {
namespace {

SqlState state_of(const LoadedConfig& loaded) {
  return loaded.sql.value_or(SqlState{.base = loaded.config});
}

bool left_to_host(const detail::Setting& setting) {
  return setting.owner == detail::Setting::Owner::host;
}

// Such a statement is the host's even if it is malformed.
bool is_wholly_foreign(const detail::SqlStatement& statement) {
  const auto* set = std::get_if<detail::SetStatement>(&statement);
  return set != nullptr ? std::all_of(set->settings.begin(), set->settings.end(), left_to_host)
                        : std::holds_alternative<detail::ForeignStatement>(statement);
}

absl::Status refuse_unknown_settings(const detail::SqlStatement& statement) {
  const auto* set = std::get_if<detail::SetStatement>(&statement);
  if (set == nullptr) return absl::OkStatus();
  const auto unknown = std::find_if(set->settings.begin(), set->settings.end(), left_to_host);
  if (unknown == set->settings.end()) return absl::OkStatus();
  const detail::SqlText& name = unknown->name;
  if (name.text.empty()) return sql_error(SqlFault::syntax, name.place, "expected a name");
  return sql_error(SqlFault::unknown_name, name.place,
                   "unknown setting " + detail::quote(name.text));
}

bool sets_system_option(const detail::SqlStatement& statement, std::string_view name) {
  if (const auto* reset = std::get_if<detail::ResetAllStatement>(&statement)) {
    return reset->scope != detail::SqlScope::session;
  }
  const auto* set = std::get_if<detail::SetStatement>(&statement);
  return set != nullptr &&
         std::ranges::any_of(set->settings, [name](const detail::Setting& setting) {
           if (setting.owner != detail::Setting::Owner::drill ||
               setting.scope == detail::SqlScope::session ||
               setting.action == detail::Setting::Action::show) {
             return false;
           }
           const absl::StatusOr<const detail::DrillOption*> option =
               detail::find_drill_option(setting.name);
           return option.ok() && (*option)->name == name;
         });
}

struct DrillSize {
  std::string_view option;
  std::string_view lane;
  std::int64_t DrillOptions::*member;
};
constexpr std::array<DrillSize, 2> drill_sizes = {
    {{"exec.queue.large", detail::drill_large_lane, &DrillOptions::large},
     {"exec.queue.small", detail::drill_small_lane, &DrillOptions::small}}};

}  // namespace

class SqlAdmin::Impl {
  using DrillLanes = detail::DrillLanes;

 public:
  Impl(QueryScheduler& scheduler, SqlState state, SqlAdminOptions options)
      : scheduler_(scheduler), options_(options) {
    if (options.has_coordinator && !state.drill) state.drill_scope = Scope::cluster;
    const detail::SqlConfig made = make_sql_config(state, DrillLanes::while_enabled);
    current_ = make_version(std::move(state), made, DrillLanes::while_enabled);
  }

  absl::StatusOr<SqlResult> execute(SqlConnection& connection, std::string_view sql,
                                    bool has_made_detour = false) {
    if (!detail::may_be_about_admission(sql)) return SqlResult{};
    const absl::StatusOr<detail::Source> source = detail::Source::create("statement", sql);
    if (!source.ok()) return SqlResult{};

    detail::Notes notes;
    detail::SqlReader reader(*source, notes);
    const detail::Place start = reader.place();
    const detail::SqlStatement statement = parse_statement(reader, detail::admission_vocabulary());
    if (options_.refuse_unknown_settings) {
      LANEWAY_RETURN_IF_ERROR(refuse_unknown_settings(statement));
    }
    if (is_wholly_foreign(statement)) return SqlResult{};
    LANEWAY_RETURN_IF_ERROR(reader.status());

    Change change(*this);
    const Version* before = change.before.get();
    SqlConnection draft = connection;
    detail::SqlInterpreter interpreter(before->state, {draft, notes});
    LANEWAY_ASSIGN_OR_RETURN(SqlResult result, interpreter.run(statement, start));
    if (result.handling == SqlHandling::not_mine) return result;
    if (reader.find_statement()) reader.fail(reader.place(), "send one statement at a time");
    LANEWAY_RETURN_IF_ERROR(reader.status());

    std::optional<SqlState> changed = std::move(interpreter).take_changed_state();
    const DrillLanes lanes = draft.session.drill.empty() ? before->lanes : DrillLanes::always;
    if (!changed && lanes != before->lanes) changed = before->state;
    const auto keep_session = [&] { connection.session = std::move(draft.session); };
    if (changed && !has_made_detour) {
      if (const std::optional<Config> detour = detour_for(statement, *before, *changed)) {
        LANEWAY_RETURN_IF_ERROR(scheduler_.reconfigure(*detour, [&] { change.lock.unlock(); }));
        return execute(connection, sql, true);
      }
    }
    if (changed) {
      const absl::Status status = commit(change, *std::move(changed), lanes, keep_session);
      if (absl::IsInvalidArgument(status)) {
        return sql_error(SqlFault::invalid_value, start, detail::message_of(status));
      }
      LANEWAY_RETURN_IF_ERROR(status);
    } else {
      keep_session();
      change.lock.unlock();
    }

    if (const auto* show = std::get_if<detail::ShowGroupsStatement>(&statement)) {
      result = detail::show_workload_groups(before->state, scheduler_.snapshot(), show->like);
    }
    result.notes = std::move(notes).take();
    return result;
  }

  void prepare(const SqlConnection& connection, Query& query) const {
    if (query.user.empty()) query.user = connection.user;
    const std::shared_ptr<const Version> version = current();
    detail::apply_doris_session(connection, version->state.doris, version->normal_is_missing,
                                scheduler_, query);
    if (version->queues) apply_drill_session(*version->queues, connection, scheduler_, query);
  }

  absl::Status rebase(Config base) {
    Change change(*this);
    SqlState state = change.before->state;
    state.base = std::move(base);
    return commit(change, std::move(state), change.before->lanes);
  }

  absl::Status reload(const LoadedConfig& loaded) {
    Change change(*this);
    return commit(change, state_of(loaded), change.before->lanes);
  }

  [[nodiscard]] std::shared_ptr<const SqlState> state() const {
    const std::shared_ptr<const Version> version = current();
    return {version, &version->state};
  }

 private:
  struct Version {
    SqlState state;
    std::optional<detail::DrillQueues> queues;
    bool normal_is_missing;
    DrillLanes lanes;
  };

  static std::shared_ptr<const Version> make_version(SqlState state, const detail::SqlConfig& made,
                                                     DrillLanes lanes) {
    return std::make_shared<const Version>(
        Version{std::move(state), made.queues, made.normal_is_missing, lanes});
  }

  /// One change's turn. The version that it builds on outlives the lock, since it holds strategies.
  struct Change {
    explicit Change(Impl& admin) : lock(admin.change_mutex_) { before = admin.current(); }

    std::shared_ptr<const Version> before;
    std::unique_lock<std::mutex> lock;
  };

  [[nodiscard]] std::shared_ptr<const Version> current() const {
    const std::lock_guard lock(current_mutex_);
    return current_;
  }

  // The cluster takes a size only if it differs from the one in this node's last config. If the
  // statement's would not, this gives a config to go through first. Its size is below the new one,
  // unless that is 0, because the size that the snapshot shows may be out of date.
  [[nodiscard]] std::optional<Config> detour_for(const detail::SqlStatement& statement,
                                                 const Version& before,
                                                 const SqlState& next) const {
    if (!next.drill || next.drill_scope != Scope::cluster) return std::nullopt;
    std::optional<Config> detour;
    for (const DrillSize& size : drill_sizes) {
      if (!sets_system_option(statement, size.option)) continue;
      // While queuing is off, a host's lane of that name is not Drill's.
      const DrillOptions own = before.state.drill.value_or(DrillOptions{});
      if (!(own.enable && next.drill->enable) &&
          std::ranges::count(next.base.lanes, size.lane, &Lane::name) > 0)
        continue;
      const std::int64_t wanted = *next.drill.*size.member;
      std::int64_t step = wanted > 0 ? wanted - 1 : 1;
      const Snapshot snapshot = scheduler_.snapshot();
      const LimitSnapshot* lane = snapshot.lane(size.lane);
      if (lane != nullptr && lane->limit.scope == Scope::cluster) {
        const std::int64_t applies = lane->limit.max_concurrency.amount().value_or(wanted);
        if (own.*size.member != wanted || applies == wanted) continue;
        step = std::min(step, applies);
      }
      if (!detour) detour = make_sql_config(before.state, DrillLanes::always).config;
      for (Lane& declared : detour->lanes) {
        if (declared.name == size.lane) declared.limit.max_concurrency = step;
      }
    }
    // A statement that is going to be refused must change nothing.
    if (detour && !validate(make_sql_config(next, DrillLanes::always).config).ok()) detour.reset();
    return detour;
  }

  // On success calls `also` and ends the change's turn, before any waiter's callback runs.
  absl::Status commit(Change& change, SqlState state, DrillLanes lanes,
                      const std::function<void()>& also = {}) {
    if (state.drill || change.before->state.drill) lanes = DrillLanes::always;
    const detail::SqlConfig made = make_sql_config(state, lanes);
    std::shared_ptr<const Version> next = make_version(std::move(state), made, lanes);
    // Only now, so that `prepare` names no lane before the scheduler has it.
    return scheduler_.reconfigure(made.config, [&] {
      {
        const std::lock_guard lock(current_mutex_);
        current_.swap(next);
      }
      if (also) also();
      change.lock.unlock();
    });
  }

  QueryScheduler& scheduler_;
  const SqlAdminOptions options_;

  std::mutex change_mutex_;
  mutable std::mutex current_mutex_;  // Taken after `change_mutex_`, and only to copy a pointer.
  std::shared_ptr<const Version> current_;
};

SqlAdmin::SqlAdmin(QueryScheduler& scheduler, SqlAdminOptions options)
    : impl_(std::make_unique<Impl>(scheduler, SqlState{.base = scheduler.config()}, options)) {}

SqlAdmin::SqlAdmin(QueryScheduler& scheduler, const LoadedConfig& loaded, SqlAdminOptions options)
    : impl_(std::make_unique<Impl>(scheduler, state_of(loaded), options)) {}

SqlAdmin::~SqlAdmin() = default;

absl::StatusOr<SqlResult> SqlAdmin::execute(SqlConnection& connection, std::string_view sql) {
  return impl_->execute(connection, sql);
}

void SqlAdmin::prepare(const SqlConnection& connection, Query& query) const {
  impl_->prepare(connection, query);
}

absl::Status SqlAdmin::rebase(Config base) { return impl_->rebase(std::move(base)); }

absl::Status SqlAdmin::reload(const LoadedConfig& loaded) { return impl_->reload(loaded); }

std::shared_ptr<const SqlState> SqlAdmin::state() const { return impl_->state(); }

}  // namespace laneway

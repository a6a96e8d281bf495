#include "sql_server/slow_functions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sql_server/work_meter.h"
#include "workload/database.h"

namespace laneway::sql_server {
namespace {

using Arguments = std::span<sqlite3_value*>;

// Asking for a number's length would turn it into text.
double length_of(sqlite3_value* value) {
  constexpr double longest_number = 32;
  const int type = sqlite3_value_type(value);
  return type == SQLITE_TEXT || type == SQLITE_BLOB ? sqlite3_value_bytes(value) : longest_number;
}

double product_of_lengths(Arguments arguments) {
  return length_of(arguments[0]) * length_of(arguments[1]);
}

// "%.9c" repeats a character 9 times, and goes on after the result has grown too long.
double repeats_in_format(Arguments arguments) {
  if (arguments.empty()) return 0;
  double largest_argument = 0;
  for (sqlite3_value* value : arguments.subspan(1)) {
    largest_argument = std::max(largest_argument, std::abs(sqlite3_value_double(value)));
  }
  double repeats = 0;
  const auto* at = reinterpret_cast<const char*>(sqlite3_value_text(arguments[0]));
  while (at != nullptr && (at = std::strchr(at, '.')) != nullptr) {
    const char* precision = ++at;
    at += std::strspn(at, "0123456789*l");
    if (*at == 'c')
      repeats += *precision == '*' ? largest_argument : std::strtod(precision, nullptr);
  }
  return repeats;
}

struct SlowFunction {
  const char* name;
  /// -1 for any.
  int argument_count;
  double (*work)(Arguments) = product_of_lengths;
};

constexpr auto slow_functions = std::to_array<SlowFunction>({
    {"format", -1, repeats_in_format},
    {"glob", 2},
    {"instr", 2},
    {"json_patch", 2},
    {"jsonb_patch", 2},
    {"like", 2},
    {"like", 3},
    {"ltrim", 2},
    {"printf", -1, repeats_in_format},
    {"replace", 3},
    {"rtrim", 2},
    {"trim", 2},
    {"unhex", 2},
});

/// Stands in for one function. SQLite's own is then out of reach, except on another connection.
class Guard {
 public:
  explicit Guard(const SlowFunction& function) : function_(function) {}

  void call(sqlite3_context* context, Arguments arguments) {
    const double work = function_.work(arguments);
    if (work > max_call_work) {
      const std::string message = fmt::format(
          "one call of {}() may have to go through {:.0f} bytes, and the limit is {} MiB",
          function_.name, work, max_call_work >> 20U);
      return sqlite3_result_error(context, message.c_str(), -1);
    }
    if (!WorkMeter::spend(std::llround(work)) || !connect(context)) {
      return sqlite3_result_error_nomem(context);
    }
    if (const int code = call_original(context, arguments); code != SQLITE_OK) {
      sqlite3_result_error(context, sqlite3_errmsg(connection_->handle()), -1);
      sqlite3_result_error_code(context, code);
    }
  }

 private:
  using Handle = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  bool connect(sqlite3_context* context) {
    if (connection_) return true;
    auto opened = workload::Connection::open(":memory:", SQLITE_OPEN_READONLY);
    if (!opened.ok()) return false;
    connection_ = *std::move(opened);
    sqlite3_limit(connection_->handle(), SQLITE_LIMIT_LENGTH,
                  sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1));
    return true;
  }

  int call_original(sqlite3_context* context, Arguments arguments) {
    auto found = calls_.find(arguments.size());
    if (found == calls_.end()) {
      const std::string sql = fmt::format("SELECT {}({})", function_.name,
                                          fmt::join(std::vector(arguments.size(), '?'), ","));
      sqlite3_stmt* made = nullptr;
      const int code = sqlite3_prepare_v2(connection_->handle(), sql.c_str(), -1, &made, nullptr);
      if (code != SQLITE_OK) return code;
      found = calls_.emplace(arguments.size(), Handle(made, sqlite3_finalize)).first;
    }
    sqlite3_stmt* const call = found->second.get();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const int code = sqlite3_bind_value(call, static_cast<int>(i + 1), arguments[i]);
      if (code != SQLITE_OK) return code;
    }
    if (sqlite3_step(call) == SQLITE_ROW) {
      sqlite3_result_value(context, sqlite3_column_value(call, 0));
    }
    return sqlite3_reset(call);
  }

  const SlowFunction& function_;
  std::optional<workload::Connection> connection_;
  /// By the number of arguments.
  std::map<std::size_t, Handle> calls_;
};

}  // namespace

int guard_slow_functions(sqlite3* connection) {
  const auto call = [](sqlite3_context* context, int count, sqlite3_value** values) {
    static_cast<Guard*>(sqlite3_user_data(context))
        ->call(context, {values, static_cast<std::size_t>(count)});
  };
  const auto destroy = [](void* guard) { delete static_cast<Guard*>(guard); };
  for (const SlowFunction& function : slow_functions) {
    const int code = sqlite3_create_function_v2(
        connection, function.name, function.argument_count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
        new Guard(function), call, nullptr, nullptr, destroy);
    if (code != SQLITE_OK) return code;
  }
  return SQLITE_OK;
}

}  // namespace laneway::sql_server

// No query does much work without a slot, or where nothing can stop it.

#include "served.h"
#include "sql_server/statement.h"
#include "sql_server/work_meter.h"

namespace laneway::test {
namespace {

using sql_server::Statement;
using sql_server::WorkMeter;

/// Each level doubles what SQLite has to compile.
std::string doubling_sql(int levels) {
  std::string sql = "WITH t0(a) AS NOT MATERIALIZED (SELECT 1)";
  for (int i = 1; i <= levels; ++i) {
    sql += fmt::format(
        ", t{0}(a) AS NOT MATERIALIZED (SELECT (SELECT a FROM t{1}) + "
        "(SELECT a FROM t{1}))",
        i, i - 1);
  }
  return sql + fmt::format(" SELECT a FROM t{}", levels);
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

/// Selects `columns`, which may use `long`, a text of `size` zeros.
std::string with_long_text(int size, const std::string& columns) {
  return fmt::format("WITH t(long) AS MATERIALIZED (SELECT hex(zeroblob({}))) SELECT {} FROM t",
                     size / 2, columns);
}

TEST_CASE("a query that is costly to compile waits for a slot first") {
  const Served served(Config{.total = {.max_concurrency = 1},
                             .lanes = {{"small"}, {"large"}},
                             .laning = CostLaning{.threshold = 1e6}});
  Slot slot = served.scheduler().acquire();
  Pending large(served, nullptr, doubling_sql(10));
  served.await(1, 1);
  CHECK(served.snapshot().lane("large")->waiting == 1);
  CHECK(contains(message_of(served.sql("SELECT * FROM absent")), "no such table"));

  slot.release();
  CHECK(large.answer().body == "[{\"a\":1024}]\n");
}

TEST_CASE("a rule on memory stops a query while it compiles") {
  const Served served(
      Config{.total = {.rules = {{.name = "fat", .memory = 8_MiB, .action = RuleAction::cancel}}}});
  CHECK(message_of(served.sql(doubling_sql(15))) == "the query was stopped by the rule \"fat\"");
}

TEST_CASE("compiling stops at any point, and gives back its memory") {
  const workload::Database& database = Served::database();
  const Bytes before = sql_server::sqlite_memory_in_use();
  int stopped = 0;
  for (Bytes budget;; budget = Bytes(budget.count() + 1009), ++stopped) {
    const WorkMeter meter(budget);
    auto statement =
        Statement::prepare(database, "SELECT ltrim(name, 'c') AS n FROM customers LIMIT 1");
    const auto result = statement.ok() ? statement->run({}) : statement.status();
    if (absl::IsCancelled(result.status())) continue;
    REQUIRE(result.value_or("") == "[{\"n\":\"ustomer 0\"}]\n");
    break;
  }
  CHECK(stopped > 20);
  CHECK(sql_server::sqlite_memory_in_use() == before);
}

TEST_CASE("a call whose time grows with the product of its arguments is refused past a limit") {
  const Served served;
  for (const char* call : {"ltrim(long, long)", "rtrim(long, long)", "trim(long, long)",
                           "instr(long, long)", "replace(long, long, '')", "long LIKE long",
                           "long LIKE long ESCAPE '!'", "long GLOB long", "json_patch(long, long)",
                           "printf('%.2000000000c', 'x')", "format('%.*c', -2000000000, 'x')"}) {
    const httplib::Response response = served.sql(with_long_text(40'000, call));
    INFO(call << " got " << response.body.substr(0, 200));
    CHECK(response.status == 400);
    CHECK(contains(response.body, "the limit is 128 MiB"));
  }
}

TEST_CASE("below that limit, those functions answer as SQLite's own do") {
  const Served served;
  const auto connection = Served::database().connect();
  REQUIRE(connection.ok());
  for (const char* call :
       {"ltrim('xxéa', 'éx')", "trim(' a ')", "rtrim(100, 0)", "instr(x'0001', x'01')",
        "instr(NULL, 'a')", "replace(1.5, '', 'x')", "replace('aba', 'a', 'cc')", "'Abc' LIKE 'a%'",
        "'a%' LIKE 'a!%' ESCAPE '!'", "'abc' NOT GLOB 'A*'", "printf()",
        "printf('%.3c|%5.2f|%s', 'x', 2.5, NULL) || printf('%d', '7')",
        R"(json_array(json_patch('{"a":1}', '{"b":2}')))", "instr(hex(zeroblob(500000)), '01')"}) {
    const std::string sql = fmt::format("SELECT quote({}) AS a", call);
    std::string wanted;
    const auto keep = [](void* text, int, char** values, char**) {
      *static_cast<std::string*>(text) = values[0];
      return 0;
    };
    REQUIRE(sqlite3_exec(connection->handle(), sql.c_str(), keep, &wanted, nullptr) == SQLITE_OK);
    CHECK(json::parse(served.sql(sql).body) == json::array({{{"a", wanted}}}));
  }
  CHECK(contains(message_of(served.sql("SELECT 'a' LIKE 'a' ESCAPE 'ab'")), "single character"));
  CHECK(contains(message_of(served.sql(with_long_text(900'000, "replace(long, '0', '00')"))),
                 "too big"));
}

TEST_CASE("a row of slow calls can be stopped between any two") {
  auto statement = Statement::prepare(
      Served::database(), with_long_text(1000, "0" + repeated(" + instr(long, long)", 50)));
  REQUIRE(statement.ok());
  int checks = 0;
  const WorkMeter meter([&] { return ++checks == 25; });
  CHECK(absl::IsCancelled(statement->run({}).status()));
  CHECK(checks == 25);
}

TEST_CASE("a long program, whose steps may all come between two checks, gets shorter values") {
  const Served served;
  const std::string columns = "0" + repeated(", 0" + repeated(" + length(long)", 100), 30);
  CHECK(served.sql(with_long_text(10'000, columns)).status == 200);
  CHECK(contains(message_of(served.sql(with_long_text(1'000'000, columns))), "too big"));
  // A long text does not make a long program.
  CHECK(served.sql("SELECT length('" + std::string(1'000'000, 'x') + "') AS n").body ==
        "[{\"n\":1000000}]\n");
}

}  // namespace
}  // namespace laneway::test

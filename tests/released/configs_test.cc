#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "laneway/config_file.h"
#include "support/catch.h"
#include "support/rig.h"

namespace laneway::test {
namespace {

TEST_CASE("A config that version 0.1.0 wrote opens with every value that it had") {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("configs")) {
    CAPTURE(entry.path());
    const absl::StatusOr<Config> config = load_config(entry.path());
    REQUIRE(config.ok());
    const auto stored = nlohmann::json::parse(std::ifstream(entry.path()));
    const auto written = nlohmann::json::parse(to_json(*config).value());
    // Regexes may be respelt, so the next case tries them.
    if (entry.path().stem() != "regexes") CHECK(written == stored);
    ++files;
  }
  CHECK(files == 12);
}

TEST_CASE("Its regexes choose the groups that they chose") {
  const Rig rig(load_config("configs/regexes.json").value());
  CHECK(rig->classify({.user = "ann", .source = "A\r\v"})->group == "ta");
  CHECK(rig->classify({.user = "ann", .source = "A\r\n"})->group == "odd");
  CHECK(rig->classify({.user = "ann1", .source = "A\r\v"})->group == "odd");
}

}  // namespace
}  // namespace laneway::test

// What has been learned, across a restart.

#include <string>

#include "absl/strings/str_replace.h"
#include "engine.h"
#include "support/catch.h"

namespace laneway::test {
namespace {

/// Has quick queries of shape 1, and sleepers of shape 2 that have raised the long lane's limit.
std::string learn_something(Rig& rig) {
  std::vector<Task> tasks;
  for (int i = 0; i < 600; ++i) {
    tasks.push_back({.arrives = i * 0.01, .work = 1e-3, .fingerprint = 1});
    for (int more = 0; more < processors(); ++more) {
      tasks.push_back({.arrives = i * 0.01, .work = 0.2, .fingerprint = 2, .sleeps = true});
    }
  }
  Engine{.has_checkpoints = false}.run(rig, tasks, 100);
  REQUIRE(rig->acquire({.fingerprint = 3}).checkpoint({.memory = 3_GiB}));
  return rig->save_learned();
}

TEST_CASE("a new scheduler takes up lanes, memory and limits where the last left off") {
  Rig before(self_tuning_config(processors()));
  std::string saved = learn_something(before);
  if (GENERATE(false, true))
    saved = "\xEF\xBB\xBF" + absl::StrReplaceAll(saved, {{"\n", "\r\n"}}) + "\r\n";
  Rig after(self_tuning_config(processors()));
  REQUIRE(after->load_learned(saved).ok());
  CHECK(after->save_learned() == before->save_learned());
  CHECK(after->classify({.fingerprint = 1})->lane == "short");
  CHECK(after->classify({.fingerprint = 2})->lane == "long");
  CHECK(after->acquire({.fingerprint = 3}).memory() == 3_GiB);
  CHECK(after->snapshot().lane("long")->limit.max_concurrency.amount() >= 16 * processors());
}

TEST_CASE("a damaged file is an error that names the line, and changes nothing") {
  Rig before(self_tuning_config(processors()));
  const std::string saved = learn_something(before);
  Rig after(self_tuning_config(processors()));
  const std::string blank = after->save_learned();
  for (std::size_t at = 0; at + 1 < saved.size(); ++at) {
    std::string changed = saved;
    changed[at] = changed[at] == '7' ? '8' : '7';
    for (const std::string& damaged : {changed, saved.substr(0, at), saved + saved}) {
      const absl::Status status = after->load_learned(damaged);
      REQUIRE(absl::IsInvalidArgument(status));
      REQUIRE(status.message().find("learned state, line ") == 0);
    }
  }
  CHECK(after->load_learned("laneway-learned 2\n").message() ==
        "learned state, line 1: version 2 is unknown; this release reads 1");
  CHECK(after->save_learned() == blank);
}

TEST_CASE(
    "what is saved fits a smaller table and other bounds, but not a config that does not learn") {
  Rig before(self_tuning_config(processors()));
  for (std::uint64_t shape = 10; shape < 1000; ++shape)
    before->acquire({.fingerprint = shape}).release();
  const std::string saved = learn_something(before);
  Config config = self_tuning_config(processors());
  config.max_shapes = 8;
  config.lanes[1].limit.max_concurrency = AutoConcurrency{.max = 3};
  Rig after(config);
  REQUIRE(after->load_learned(saved).ok());
  CHECK(after->snapshot().lane("long")->limit.max_concurrency == 3);

  Rig plain(total_of(1));
  CHECK(absl::IsFailedPrecondition(plain->load_learned(saved)));
  CHECK(after->load_learned(plain->save_learned()).ok());
}

TEST_CASE("version 1 of the format keeps loading") {
  Rig rig(self_tuning_config(processors()));
  const absl::Status status = rig->load_learned(
      "laneway-learned 1\n"
      "scale -7 0.5 64 2 128 0.1 -6 0.2 -6 128 0.001 -7 0.0001 -7 40 2 0.7 0.1 0.7\n"
      "limit bGFuZTpsb25n 12\n"
      "shape 1 32 0.001 -7 0.0001 -7 0.001 0.001 0.001 0\n"
      "shape 2 32 2 0.7 0.1 0.7 2 2 2 1073741824\n"
      "end 1fc2ea1904e3307a\n");
  REQUIRE(status.ToString() == "OK");
  CHECK(rig->classify({.fingerprint = 1})->lane == "short");
  CHECK(rig->classify({.fingerprint = 2})->lane == "long");
  CHECK(rig->acquire({.fingerprint = 2}).memory() == 1_GiB);
  CHECK(rig->snapshot().lane("long")->limit.max_concurrency == 12);
}

}  // namespace
}  // namespace laneway::test

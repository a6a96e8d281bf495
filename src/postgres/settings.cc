#include "postgres/settings.h"

#include <array>
#include <cstring>

#include "laneway/query.h"
#include "postgres/server.h"

namespace laneway::postgres {
namespace {

constexpr std::array<config_enum_entry, 4> modes{{
    {"off", static_cast<int>(Mode::off), false},
    {"shadow", static_cast<int>(Mode::shadow), false},
    {"enforce", static_cast<int>(Mode::enforce), false},
    {nullptr, 0, false},
}};

bool check_name(char** name, void** /*extra*/, GucSource /*source*/) {
  if (std::strlen(*name) <= max_name_size) return true;
  GUC_check_errdetail("A name has at most %zu bytes.", max_name_size);
  return false;
}

}  // namespace

void define_settings() {
  constexpr int most_priority = 1'000'000;
  DefineCustomEnumVariable("laneway.mode", "Whether limits are enforced, only counted, or off.",
                           nullptr, &settings.mode_number, settings.mode_number, modes.data(),
                           PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
  DefineCustomStringVariable("laneway.config_file", "The file that has the limits.",
                             "With none, Laneway tunes itself.", &settings.config_file, "",
                             PGC_SIGHUP, GUC_SUPERUSER_ONLY, nullptr, nullptr, nullptr);
  DefineCustomStringVariable("laneway.decision_log", "A file that gets a line for each statement.",
                             nullptr, &settings.decision_log, "", PGC_SIGHUP, GUC_SUPERUSER_ONLY,
                             nullptr, nullptr, nullptr);
  // Plain "group" is a reserved word, which SET would refuse.
  DefineCustomStringVariable("laneway.workload_group",
                             "The workload group of this session's statements.",
                             "With none, the config's selectors choose.", &settings.group, "",
                             PGC_SUSET, 0, check_name, nullptr, nullptr);
  DefineCustomStringVariable("laneway.lane", "The lane of this session's statements.",
                             "With none, the config's laning chooses.", &settings.lane, "",
                             PGC_SUSET, 0, check_name, nullptr, nullptr);
  DefineCustomIntVariable("laneway.priority", "The priority of this session's statements.",
                          "Higher goes first.", &settings.priority, 0, -most_priority,
                          most_priority, PGC_SUSET, 0, nullptr, nullptr, nullptr);
  DefineCustomBoolVariable("laneway.bypass", "Exempts this session from every limit and rule.",
                           nullptr, &settings.bypass, false, PGC_SUSET, 0, nullptr, nullptr,
                           nullptr);
  DefineCustomBoolVariable(
      "laneway.exempt_superusers", "Exempts superusers from every limit and rule.", nullptr,
      &settings.exempt_superusers, true, PGC_SUSET, 0, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("laneway");
}

}  // namespace laneway::postgres

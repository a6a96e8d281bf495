#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "laneway/rejection.h"
#include "postgres/desk.h"

// How one statement of this backend gets its slot and gives it back.
namespace laneway::postgres {

/// The parallel workers that a statement may start.
enum class Workers : std::uint8_t { as_planned, none };

enum class Ending : std::uint8_t { finished, failed };

/// Returns once the statement may run, or raises an error. Either way `end_statement` must follow.
Workers begin_statement(const Statement& statement, std::string_view text);

/// The rows that it has made so far.
void report_rows(std::int64_t rows);

/// Gives back whatever it holds or has asked for, if anything. Raises no error. If a rule has
/// stopped it, returns why; the rule's cancel has then arrived, and cannot hit a later statement.
std::optional<Rejection> end_statement(Ending ending);

[[noreturn]] void raise_stop(const Rejection& stop);

/// For a parallel worker, which runs on its leader's slot and adds to its CPU time.
void begin_helping();
void end_helping();

}  // namespace laneway::postgres

#pragma once

#include <optional>
#include <string_view>

#include "postgres/desk.h"

// What the scheduler is told of PostgreSQL's statements.
namespace laneway::postgres {

/// For the run of the executor that is about to start, which makes `count` rows, or all if zero.
Statement describe(QueryDesc& query, std::uint64_t count);

/// Unset for a command that does little work of its own, or does it through the executor.
std::optional<Statement> describe_utility(const PlannedStmt& plan);

/// The plan's part of `source`, which may have several statements. Empty if no selector needs it.
std::string_view text_of(const PlannedStmt& plan, const char* source);

}  // namespace laneway::postgres

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "laneway/query_scheduler.h"
#include "postgres/worker/account.h"
#include "postgres/worker/configuration.h"
#include "postgres/worker/decisions.h"

// The rows of the views, in the form of "postgres/table.h" and with the columns of laneway--1.sql.
namespace laneway::postgres {

/// By `Query::id`.
using AccountsById = absl::flat_hash_map<std::string, const Account*>;

std::string limits_table(const QueryScheduler& scheduler);
std::string waiting_table(const QueryScheduler& scheduler, const AccountsById& accounts);
std::string running_table(const QueryScheduler& scheduler, const AccountsById& accounts);
std::string shapes_table(const QueryScheduler& scheduler);
std::string status_table(const Configuration& configuration, const Decisions& decisions);

}  // namespace laneway::postgres

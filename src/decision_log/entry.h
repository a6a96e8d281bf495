#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "laneway/observer.h"

// A query's ending is packed on its own thread, which is quick, and made into JSON on the writer's.
namespace laneway::detail {

std::size_t packed_size(const Event& ending) noexcept;
void pack(const Event& ending, char* out) noexcept;

/// Takes one packed ending off the front of `packed`, and returns its line. `epoch` is the date
/// at which the scheduler's clock read zero.
std::string take_log_line(std::string_view& packed, absl::Time epoch);

std::string dropped_log_line(std::int64_t count);

}  // namespace laneway::detail

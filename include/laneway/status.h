#pragma once

#include <fmt/format.h>

#include <string_view>

#include "absl/status/status.h"
#include "laneway/rejection.h"

namespace laneway {

/// The rejection's message under the matching code: `ResourceExhausted`, `DeadlineExceeded`,
/// `Unavailable`, `InvalidArgument`, `NotFound`, `Aborted` or `Cancelled`. OK for `Reason::none`.
absl::Status to_status(const Rejection& rejection);

}  // namespace laneway

template <>
struct fmt::formatter<laneway::Rejection> : fmt::formatter<std::string_view> {
  template <class Context>
  auto format(const laneway::Rejection& rejection, Context& context) const {
    return fmt::formatter<std::string_view>::format(rejection.message(), context);
  }
};

template <>
struct fmt::formatter<laneway::Reason> : fmt::formatter<std::string_view> {
  template <class Context>
  auto format(laneway::Reason reason, Context& context) const {
    return fmt::formatter<std::string_view>::format(laneway::to_string(reason), context);
  }
};

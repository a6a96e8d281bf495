#pragma once

#include <string>

#include "laneway/config.h"
#include "laneway/listing.h"
#include "laneway/options.h"
#include "laneway/query.h"

namespace laneway::cli {

/// Puts into words why a scheduler with this config and these options classified a query as it
/// did. It owns nothing.
struct Reasons {
  [[nodiscard]] std::string for_priority() const;
  [[nodiscard]] std::string for_lane() const;
  [[nodiscard]] std::string for_group() const;

  const Config& config;
  const Options& options;
  const Query& query;
  const Classification& result;
};

}  // namespace laneway::cli

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "laneway/query.h"
#include "postgres/desk.h"

namespace laneway::postgres {

/// The worker's copy of who is at a desk.
class Caller {
 public:
  Caller() = default;
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  /// Call under the desk's lock.
  void update(const Desk& desk);

  /// Valid until the next `update`.
  [[nodiscard]] Query query_for(const Statement& statement) const;

  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] pid_t pid() const { return identity_.pid; }
  [[nodiscard]] Oid role() const { return identity_.role; }
  [[nodiscard]] std::string_view user() const { return identity_.user.view(); }

 private:
  std::uint64_t version_ = 0;
  Identity identity_{};
  std::string id_;
  std::string database_tag_;
  std::string_view tag_;
  std::vector<std::string_view> memberships_;
};

}  // namespace laneway::postgres

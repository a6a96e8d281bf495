#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "laneway/observer.h"
#include "laneway/query.h"

namespace laneway::detail {

/// A query that owns what it points to, for `Event::query`.
class QueryCopy {
 public:
  explicit QueryCopy(const Query& query) : query_(query) { take_over(); }
  QueryCopy(const QueryCopy& other) : QueryCopy(other.query_) {}
  QueryCopy& operator=(const QueryCopy&) = delete;

  [[nodiscard]] const Query& get() const noexcept { return query_; }

  void assign(const Query& query) {
    query_ = query;
    take_over();
  }

 private:
  // Makes `query_` point to copies.
  void take_over() {
    query_.parent = nullptr;
    query_.text = {};
    query_.intervals = {};
    lists_.resize(0);  // Unlike `clear`, this keeps its memory.
    for (const std::string_view text : query_.user_groups) lists_.push_back(text);
    for (const std::string_view text : query_.tags) lists_.push_back(text);
    query_.user_groups = std::span(lists_).first(query_.user_groups.size());
    query_.tags = std::span(lists_).last(query_.tags.size());

    std::size_t size = 0;
    for_each_text([&size](std::string_view& text) { size += text.size(); });
    if (size > std::max(room_.size(), more_room_.size())) more_room_.resize(size);
    char* next = size <= room_.size() ? room_.data() : more_room_.data();
    for_each_text([&next](std::string_view& text) {
      if (text.empty()) return;
      text = {next, std::copy(text.begin(), text.end(), next)};
      next += text.size();
    });
  }

  template <class Visit>
  void for_each_text(Visit visit) {
    [&](auto&... names) { (visit(names), ...); }(query_.lane, query_.group, query_.user, query_.id,
                                                 query_.original_user, query_.authenticated_user,
                                                 query_.source, query_.query_type);
    std::for_each(lists_.begin(), lists_.end(), visit);
  }

  Query query_;
  absl::InlinedVector<std::string_view, 8> lists_;
  std::vector<char> more_room_;
  /// Left unset, since clearing it would cost more than the copy.
  std::array<char, 256> room_;
};

/// An event that can be told after its query has gone.
class Tidings {
 public:
  explicit Tidings(const Event& event) : event_(event), query_(*event.query) {}

  const Event& event() noexcept {
    event_.query = &query_.get();
    return event_;
  }

 private:
  Event event_;
  QueryCopy query_;
};

}  // namespace laneway::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "laneway/query.h"

namespace laneway::detail {

/// A query that owns what it points to, for `Event::query`.
class QueryCopy {
 public:
  explicit QueryCopy(const Query& query) { assign(query); }
  QueryCopy(const QueryCopy& other) : QueryCopy(other.query_) {}
  QueryCopy& operator=(const QueryCopy&) = delete;

  [[nodiscard]] const Query& get() const noexcept { return query_; }

  void assign(const Query& query) {
    query_ = query;
    query_.parent = nullptr;
    query_.text = {};
    query_.intervals = {};
    lists_.assign(query.user_groups.begin(), query.user_groups.end());
    lists_.insert(lists_.end(), query.tags.begin(), query.tags.end());
    query_.user_groups = std::span(lists_).first(query.user_groups.size());
    query_.tags = std::span(lists_).last(query.tags.size());

    std::size_t size = 0;
    for_each_text([&size](std::string_view& text) { size += text.size(); });
    if (text_.size() < size) text_.resize(size);
    char* next = text_.data();
    for_each_text([&next](std::string_view& text) {
      text = {next, std::copy(text.begin(), text.end(), next)};
      next += text.size();
    });
  }

 private:
  template <class Visit>
  void for_each_text(Visit visit) {
    for (std::string_view* text :
         {&query_.lane, &query_.group, &query_.user, &query_.id, &query_.original_user,
          &query_.authenticated_user, &query_.source, &query_.query_type}) {
      visit(*text);
    }
    std::for_each(lists_.begin(), lists_.end(), visit);
  }

  Query query_;
  absl::InlinedVector<std::string_view, 8> lists_;
  absl::InlinedVector<char, 256> text_;
};

}  // namespace laneway::detail

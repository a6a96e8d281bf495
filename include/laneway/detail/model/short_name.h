#pragma once

#include <algorithm>

#include "laneway/detail/base/linkage.h"
#include "laneway/detail/base/utf8.h"
#include "laneway/rejection.h"

namespace laneway {

LANEWAY_DEFINE ShortName::ShortName(std::string_view name) noexcept {
  const auto append = [this](std::string_view part) {
    std::copy(part.begin(), part.end(), text_.begin() + size_);
    size_ = static_cast<std::uint8_t>(size_ + part.size());
  };
  if (name.size() <= capacity) {
    append(name);
    return;
  }
  // Cut between UTF-8 characters, so that valid text stays valid.

  std::size_t head = 30;
  while (head > 0 && detail::continues_character(name[head])) --head;
  std::size_t tail = name.size() - 30;
  while (tail < name.size() && detail::continues_character(name[tail])) ++tail;
  append(name.substr(0, head));
  append("...");
  append(name.substr(tail));
}

}  // namespace laneway

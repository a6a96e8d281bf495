#pragma once

#include <algorithm>

#include "laneway/detail/base/linkage.h"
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
  const auto continues = [name](std::size_t at) { return (name[at] & 0xc0) == 0x80; };
  std::size_t head = 30;
  while (head > 0 && continues(head)) --head;
  std::size_t tail = name.size() - 30;
  while (tail < name.size() && continues(tail)) ++tail;
  append(name.substr(0, head));
  append("...");
  append(name.substr(tail));
}

}  // namespace laneway

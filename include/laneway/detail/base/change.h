#pragma once

#include <type_traits>

#include "laneway/detail/base/atomic.h"

namespace laneway::detail {

/// A relaxed store, unless it has that value. One would take its cache line from other processors.
template <class Value>
void change(Atomic<Value>& word, std::type_identity_t<Value> value) noexcept {
  if (word.load(std::memory_order_relaxed) != value) word.store(value, std::memory_order_relaxed);
}

}  // namespace laneway::detail

#pragma once

#include <cstdint>

namespace laneway::detail {

/// A small set of the enumerators of `Flag`.
template <class Flag>
class Flags {
 public:
  constexpr Flags() = default;
  constexpr Flags(Flag flag) noexcept
      : bits_(static_cast<std::uint8_t>(1U << static_cast<unsigned>(flag))) {}

  [[nodiscard]] bool any() const noexcept { return bits_ != 0; }
  /// Whether it has any of `flags`.
  [[nodiscard]] bool has(Flags flags) const noexcept { return (bits_ & flags.bits_) != 0; }

  void set(Flags flags, bool on = true) noexcept {
    bits_ = static_cast<std::uint8_t>(on ? bits_ | flags.bits_ : bits_ & ~flags.bits_);
  }

  friend bool operator==(Flags, Flags) = default;

 private:
  std::uint8_t bits_ = 0;
};

}  // namespace laneway::detail

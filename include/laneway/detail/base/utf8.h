#pragma once

namespace laneway::detail {

/// Whether a byte of UTF-8 is any but the first of its character.
inline bool continues_character(char byte) noexcept {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace laneway::detail

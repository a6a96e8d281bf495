#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

// Hashing and comparing short names inline, where a call into a library would double the cost.
// Unlike `absl::Hash`, these are also the same in every shared object.
namespace laneway::detail {

/// Every bit has a say in the lowest few, which are the ones that pick a place.
constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{bits} * 0x9e3779b97f4a7c15U;
  return static_cast<std::uint64_t>(product ^ (product >> 64U));
}

template <class Word>
std::uint64_t word_at(std::string_view text, std::size_t offset) noexcept {
  Word word = 0;
  std::memcpy(&word, text.data() + offset, sizeof word);
  return word;
}

/// The first and last eight bytes of a text, or what it has. With its size they tell it from any
/// other of up to 16 bytes, as most names are.
inline std::pair<std::uint64_t, std::uint64_t> ends_of(std::string_view text) noexcept {
  const std::size_t size = text.size();
  if (size >= 8) return {word_at<std::uint64_t>(text, 0), word_at<std::uint64_t>(text, size - 8)};
  if (size >= 4) return {word_at<std::uint32_t>(text, 0), word_at<std::uint32_t>(text, size - 4)};
  if (size == 0) return {};
  return {word_at<std::uint8_t>(text, 0) << 8U | word_at<std::uint8_t>(text, size / 2),
          word_at<std::uint8_t>(text, size - 1)};
}

/// Adds `text` to a hash. Tables of names that clients invent start from a seed that they cannot
/// know.
inline std::uint64_t hash_text(std::uint64_t hash, std::string_view text) noexcept {
  if (text.size() > 16) [[unlikely]] {
    for (std::size_t at = 8; at + 8 < text.size(); at += 8) {
      hash = mix(hash ^ word_at<std::uint64_t>(text, at));
    }
  }
  const auto [first, last] = ends_of(text);
  return mix(mix(hash ^ first) ^ last) + text.size();
}

struct SameName {
  bool operator()(std::string_view a, std::string_view b) const noexcept {
    if (a.size() > 16) [[unlikely]]
      return a == b;
    return a.size() == b.size() && ends_of(a) == ends_of(b);
  }
};

struct NameHash {
  std::size_t operator()(std::string_view name) const noexcept { return hash_text(seed, name); }

  std::uint64_t seed = 0x243f6a8885a308d3U;
};

}  // namespace laneway::detail

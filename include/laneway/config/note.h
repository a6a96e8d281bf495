#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace laneway {

/// A position in a file. Lines and characters count from 1; a line of 0 means the whole file.
struct Location {
  std::string file{};
  std::size_t line = 0;
  std::size_t column = 0;

  friend bool operator==(const Location&, const Location&) = default;
};

enum class NoteKind : std::uint8_t {
  warning,      ///< It is valid, but probably not what was meant.
  not_applied,  ///< A setting that Laneway leaves to the host, or has no use for.
  difference,   ///< The system that the file was written for would behave otherwise.
  info,         ///< Something assumed or worked out, which the file does not show.
};

/// Something that an operator should know about a config that loaded.
struct Note {
  NoteKind kind = NoteKind::warning;
  Location location{};
  std::string text{};

  friend bool operator==(const Note&, const Note&) = default;
};

/// "file:3:14"
std::string to_string(const Location& location);
std::string_view to_string(NoteKind kind);
/// "file:3:14: warning: text"
std::string to_string(const Note& note);

}  // namespace laneway

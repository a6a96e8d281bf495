#include "laneway/config/note.h"

#include <fmt/format.h>

namespace laneway {

std::string to_string(const Location& location) {
  if (location.line == 0) return location.file;
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

std::string_view to_string(NoteKind kind) {
  switch (kind) {
    case NoteKind::warning:
      return "warning";
    case NoteKind::not_applied:
      return "not applied";
    case NoteKind::difference:
      return "difference";
    case NoteKind::info:
      break;
  }
  return "info";
}

std::string to_string(const Note& note) {
  return fmt::format("{}: {}: {}", to_string(note.location), to_string(note.kind), note.text);
}

}  // namespace laneway

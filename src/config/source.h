#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "config/message.h"
#include "laneway/config/note.h"

namespace laneway {
struct ConfigText;
}

namespace laneway::detail {

class Source;

/// A byte offset into a `Source`, which must not have moved or died since.
struct Place {
  /// Stands for the file as a whole.
  static constexpr std::size_t whole_file = std::string_view::npos;

  const Source* source = nullptr;
  std::size_t offset = whole_file;

  [[nodiscard]] Location location() const;
  /// An `InvalidArgument` error: "file:line:column: cause".
  [[nodiscard]] absl::Status error(std::string_view cause) const;
  /// The same for an error that has no place yet. OK stays OK.
  [[nodiscard]] absl::Status locate(const absl::Status& status) const;
  [[nodiscard]] Note note(NoteKind kind, std::string text) const;
};

/// A named text to be parsed, which it owns. Immutable.
class Source {
 public:
  /// Drops a UTF-8 byte-order mark. Refuses UTF-16, binary data and more than `max_config_size`.
  static absl::StatusOr<Source> create(std::string name, std::string_view text);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  /// Whether the name ends in `extension`, such as ".json", in any letter case.
  [[nodiscard]] bool has_extension(std::string_view extension) const;

  [[nodiscard]] Place at(std::size_t offset) const noexcept { return {this, offset}; }
  [[nodiscard]] Place whole() const noexcept { return {this}; }
  /// Takes constant time. A line ends at LF, CRLF or CR.
  [[nodiscard]] Location locate(std::size_t offset) const;

 private:
  struct Cursor {
    std::size_t line = 1;
    std::size_t column = 1;
  };
  static constexpr std::size_t checkpoint_gap = 256;

  Source(std::string name, std::string_view text);
  [[nodiscard]] Cursor advance(Cursor cursor, std::size_t from, std::size_t to) const;

  std::string name_;
  std::string text_;
  std::vector<Cursor> checkpoints_;
};

absl::StatusOr<std::vector<Source>> make_sources(std::span<const ConfigText> texts);

}  // namespace laneway::detail

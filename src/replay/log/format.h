#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "replay/log/cells.h"
#include "replay/log/fields.h"
#include "replay/syntax/record_reader.h"

// A kind of log, as data. Names of columns are compared without case or punctuation. "a|b" is
// whichever of the two the log has, the first if it has both.

namespace laneway::replay {

/// Where a field is found. Of several for one field, the first that the log has is taken, while
/// those for the fingerprint are joined.
struct Source {
  Field field;
  std::string_view column;
  /// For a duration that includes the time spent queued, the column that has that time.
  std::string_view less{};
  /// For a number within other text, a glob with `#` in its place.
  std::string_view glob{};
};

/// A column that the log lacks counts as empty.
struct Condition {
  std::string_view column;
  /// Globs, with `|` between them.
  std::string_view values;
  bool must_match = true;
};

/// What a row is.
enum class RowKind : std::uint8_t {
  finished,
  failed,
  /// It is kept, although its duration says nothing.
  refused,
  /// The same, but it left the queue of its own accord, and will again.
  gave_up,
  passed_over,
  unreadable,
};

/// Picks out the rows for which all of its conditions hold.
struct RowRule {
  RowKind kind;
  /// What they are, if they are passed over or unreadable.
  std::string_view reason;
  std::vector<Condition> conditions;
  /// Whether such a row stands for as many as its first condition's column says.
  bool is_count = false;
};

struct Format {
  /// For `--format`.
  std::string_view name;
  std::string_view title;
  /// If set, no other syntax is taken for this format.
  std::optional<Syntax> syntax{};
  /// The columns that it is known by, all of which must be there.
  std::vector<std::string_view> signature{};
  /// For a table with no header: its columns, the fewest that it can have, and what a row is known
  /// by.
  std::vector<std::string_view> header{};
  std::size_t least_width = 0;
  Condition row_signature{};

  /// Of plain numbers, unless a column's name says otherwise.
  std::optional<Unit> time_unit{};
  /// Stands for an empty cell.
  std::string_view unmeasured{};
  /// Whether it has each query as a scheduler got it. Then a text is never read as a missing value
  /// or a list, and a lane or group is one that the query asked for.
  bool is_verbatim = false;
  /// The fields that these do not find go by their usual names.
  std::vector<Source> sources{};
  /// A column with a usual name and another meaning.
  std::string_view false_friend{};
  /// The first that holds for a row decides.
  std::vector<RowRule> rules{};
  /// What the log cannot show.
  std::string_view caveat{};
};

/// The first whose signature fits is taken. The last is `plain_format`.
std::span<const Format> formats();
/// Any log whose columns have usual names.
const Format& plain_format();

}  // namespace laneway::replay

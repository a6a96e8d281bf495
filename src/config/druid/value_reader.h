#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "config/json.h"
#include "laneway/query.h"

namespace laneway::druid {

/// The most keys that Laneway reads in a set of files, and the most values in the JSON of one.
inline constexpr std::size_t max_settings = 4096;

/// A property's value, or a part of a JSON value, under the name that messages give it.
struct Setting {
  /// In full, such as `druid.router.strategies[0].type`.
  std::string key{};
  /// The last part of the key.
  std::string name{};
  detail::Place key_place{};
  detail::Place place{};
  /// Null if it is not set.
  const detail::Json* value = nullptr;
  /// It was filled in from the environment, where secrets are kept, so no error shows it.
  bool is_from_variable = false;

  explicit operator bool() const { return value != nullptr; }
};

/// Converts settings as Druid does, where text may stand for a number, a flag or JSON.
///
/// It keeps the first error and carries on, so that callers read straight through and check
/// `status` once. A setting that is missing or bad converts to nothing. Settings point into the
/// reader, so they must not outlive it. For one thread.
class ValueReader {
 public:
  /// Takes ownership of a value.
  const detail::Json* keep(detail::Json value);

  std::optional<std::int64_t> long_integer(const Setting& setting, std::int64_t min,
                                           std::int64_t max);
  std::optional<int> integer(const Setting& setting, int min = std::numeric_limits<int>::min(),
                             int max = std::numeric_limits<int>::max());
  std::optional<bool> flag(const Setting& setting);
  /// Empty text is an error.
  std::optional<std::string> text(const Setting& setting);
  /// The one of `names` that the setting spells, in any letter case. Another case gets a note.
  std::optional<std::string_view> choice(const Setting& setting, std::string_view what,
                                         std::span<const std::string_view> names);
  std::optional<Period> period(const Setting& setting);
  std::optional<Interval> interval(const Setting& setting);

  std::vector<Setting> elements(const Setting& array);
  std::vector<Setting> members(const Setting& object);
  /// Null counts as not set.
  static Setting member(const Setting& object, std::string_view name);
  /// Fails unless this is an object, or if it misspells a `known` key. Any other key gets a note.
  void check_keys(const Setting& object, std::span<const std::string_view> known);

  /// Fails if `setting` is missing, at `owner`, which needs it.
  Setting require(Setting setting, const Setting& owner);
  void fail(const Setting& setting, std::string_view cause);
  /// The same, but it points at the key.
  void fail_key(Setting setting, std::string_view cause);
  void fail(absl::Status error) { status_.Update(std::move(error)); }
  void note(NoteKind kind, const Setting& setting, std::string_view text);

  [[nodiscard]] const absl::Status& status() const { return status_; }
  [[nodiscard]] detail::Notes& notes() { return notes_; }

 private:
  template <class Value>
  std::optional<Value> accept(const Setting& setting, absl::StatusOr<Value> converted);
  /// The setting's array or object, parsed from its text if need be.
  template <class Container>
  const Container* container(const Setting& setting, std::string_view what);

  std::deque<detail::Json> values_;
  detail::Notes notes_;
  absl::Status status_;
};

}  // namespace laneway::druid

#include "config/druid/value_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/text.h"
#include "laneway/config/druid/iso8601.h"

namespace laneway::druid {
namespace {

using detail::Json;

// The conversions of a value with no place give the bare cause, to which `fail` adds place and key.
Json unplaced(const Setting& setting) { return {.value = setting.value->value}; }

std::string with_key(const Setting& setting, std::string_view text) {
  if (setting.key.empty()) return std::string(text);
  const std::string quoted = detail::quote(setting.key);
  const bool is_plain = quoted == '"' + setting.key + '"';
  return fmt::format("{}: {}", is_plain ? setting.key : quoted, text);
}

// JSON that was escaped or spread over lines has no places of its own, and takes its parent's.
Setting part_of(const Setting& parent, std::string key, std::string_view name,
                detail::Place key_place, const Json* value) {
  const bool is_placed = value != nullptr && value->place.source != nullptr;
  return {.key = std::move(key),
          .name = std::string(name),
          .key_place = is_placed ? key_place : parent.place,
          .place = is_placed ? value->place : parent.place,
          .value = value,
          .is_from_variable = parent.is_from_variable};
}

std::string member_key(const Setting& object, std::string_view name) {
  return fmt::format("{}{}{}", object.key, object.key.empty() ? "" : ".", name);
}

}  // namespace

const Json* ValueReader::keep(Json value) { return &values_.emplace_back(std::move(value)); }

template <class Value>
std::optional<Value> ValueReader::accept(const Setting& setting, absl::StatusOr<Value> converted) {
  if (converted.ok()) return *std::move(converted);
  if (setting.is_from_variable) {
    const std::string_view cause = detail::message_of(converted.status());
    const std::size_t value_at =
        cause.starts_with("expected") ? cause.find(", found") : cause.find(" \"");
    fail(setting, fmt::format("{}, once its variables are filled in", cause.substr(0, value_at)));
    return std::nullopt;
  }
  const auto* spelling = setting.value->get_if<std::string>();
  const bool has_comment = spelling != nullptr && spelling->find('#') != std::string::npos;
  fail(setting, std::string(converted.status().message()) +
                    (has_comment ? "; a comment needs a line of its own" : ""));
  return std::nullopt;
}

std::optional<std::int64_t> ValueReader::long_integer(const Setting& setting, std::int64_t min,
                                                      std::int64_t max) {
  if (!setting) return std::nullopt;
  Json json = unplaced(setting);
  if (const auto number = detail::to_integer(json.as_string().value_or(""))) json.value = *number;
  return accept(setting, json.as_integer(min, max));
}

std::optional<int> ValueReader::integer(const Setting& setting, int min, int max) {
  const std::optional<std::int64_t> number = long_integer(setting, min, max);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<bool> ValueReader::flag(const Setting& setting) {
  if (!setting) return std::nullopt;
  if (const auto* word = setting.value->get_if<std::string>()) {
    if (const std::optional<bool> value = detail::to_boolean(*word)) return value;
  }
  return accept(setting, unplaced(setting).as_bool());
}

std::optional<std::string> ValueReader::text(const Setting& setting) {
  if (!setting) return std::nullopt;
  const auto* word = setting.value->get_if<std::string>();
  if (word != nullptr && !word->empty()) return *word;
  return accept<std::string>(setting, unplaced(setting).expected("text that is not empty"));
}

std::optional<std::string_view> ValueReader::choice(const Setting& setting, std::string_view what,
                                                    std::span<const std::string_view> names) {
  const std::optional<std::string> word = text(setting);
  if (!word) return std::nullopt;
  for (const std::string_view name : names) {
    if (!detail::same_letters(name, *word)) continue;
    if (name != *word) {
      note(NoteKind::difference, setting, fmt::format("Druid knows this only as {:?}", name));
    }
    return name;
  }
  return accept<std::string_view>(
      setting, absl::InvalidArgumentError(detail::unknown_word(what, *word, names)));
}

std::optional<Period> ValueReader::period(const Setting& setting) {
  const std::optional<std::string> spelling = text(setting);
  return spelling ? accept(setting, parse_period(*spelling)) : std::nullopt;
}

std::optional<Interval> ValueReader::interval(const Setting& setting) {
  const std::optional<std::string> spelling = text(setting);
  return spelling ? accept(setting, parse_interval(*spelling)) : std::nullopt;
}

template <class Container>
const Container* ValueReader::container(const Setting& setting, std::string_view what) {
  if (!setting) return nullptr;
  const Json* json = setting.value;
  const auto* spelling = json->get_if<std::string>();
  if (spelling != nullptr && detail::starts_like_json(*spelling)) {
    const bool is_as_written =
        setting.place.source->text().substr(setting.place.offset).starts_with(*spelling);
    detail::Notes found;
    absl::StatusOr<Json> parsed =
        detail::parse_json(*spelling, is_as_written ? setting.place : detail::Place{}, found,
                           {.max_values = max_settings});
    for (const Note& each : std::move(found).take()) note(each.kind, setting, each.text);
    if (!parsed.ok()) {
      const std::string cause =
          fmt::format("{}, in the value of {}", std::string(parsed.status().message()),
                      detail::quote(setting.key));
      fail(is_as_written ? absl::InvalidArgumentError(cause) : setting.place.error(cause));
      return nullptr;
    }
    json = keep(*std::move(parsed));
  }
  if (const auto* parts = json->get_if<Container>()) return parts;
  accept<bool>(setting, unplaced(setting).expected(what));
  return nullptr;
}

std::vector<Setting> ValueReader::elements(const Setting& array) {
  std::vector<Setting> settings;
  if (const auto* items = container<Json::Array>(array, "a JSON array")) {
    for (const Json& item : *items) {
      settings.push_back(
          part_of(array, fmt::format("{}[{}]", array.key, settings.size()), "", item.place, &item));
    }
  }
  return settings;
}

std::vector<Setting> ValueReader::members(const Setting& object) {
  std::vector<Setting> settings;
  if (const auto* items = container<Json::Object>(object, "a JSON object")) {
    for (const detail::JsonMember& item : *items) {
      settings.push_back(
          part_of(object, member_key(object, item.key), item.key, item.place, &item.value));
    }
  }
  return settings;
}

Setting ValueReader::member(const Setting& object, std::string_view name) {
  const Json* value = object.value->find_set(name);
  return part_of(object, member_key(object, name), name,
                 value != nullptr ? value->place : object.place, value);
}

void ValueReader::check_keys(const Setting& object, std::span<const std::string_view> known) {
  for (Setting& part : members(object)) {
    if (std::find(known.begin(), known.end(), part.name) != known.end()) continue;
    part.key = object.key;
    const std::string cause = detail::unknown_word("key", part.name, known);
    if (detail::did_you_mean(part.name, known).empty()) {
      note(NoteKind::not_applied, part, cause);
    } else {
      fail_key(part, cause);
    }
  }
}

Setting ValueReader::require(Setting setting, const Setting& owner) {
  if (!setting) fail(owner.place.error(with_key(setting, "is needed here, and is not set")));
  return setting;
}

void ValueReader::fail(const Setting& setting, std::string_view cause) {
  if (status_.ok()) status_ = setting.place.error(with_key(setting, cause));
}

void ValueReader::fail_key(Setting setting, std::string_view cause) {
  setting.place = setting.key_place;
  fail(setting, cause);
}

void ValueReader::note(NoteKind kind, const Setting& setting, std::string_view text) {
  notes_.add(kind, setting.key_place, with_key(setting, text));
}

}  // namespace laneway::druid

#include "config/native/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "config/json_merge.h"
#include "config/native/schema.h"
#include "config/quantity.h"
#include "config/regex/compiler.h"
#include "config/regex/native_syntax.h"
#include "config/status_macros.h"

namespace laneway::detail {
namespace native {
namespace {

struct KeyLister {
  void operator()(std::string_view key, auto /*member*/) { keys.push_back(key); }
  void required(std::string_view key, auto /*member*/) { keys.push_back(key); }
  template <class Part, class Whole>
  void flatten(Part Whole::* /*member*/) {
    fields(Of<Part>(), *this);
  }

  std::vector<std::string_view> keys;
};

// A struct's keys, and the one that the format puts beside them, if any.
template <class Struct>
std::vector<std::string_view> keys_of(std::string_view other_key) {
  KeyLister lister;
  if (!other_key.empty()) lister.keys.push_back(other_key);
  fields(Of<Struct>(), lister);
  return std::move(lister.keys);
}

// Fills a value of any type in the schema from JSON. The overloads are members so that they can
// call each other in any order.
class Reader {
 public:
  template <class Struct>
  absl::Status read_object(const Json& json, Struct& target, std::string_view other_key) {
    LANEWAY_RETURN_IF_ERROR(json.check_keys(keys_of<Struct>(other_key)));
    return read_fields(json, target);
  }

 private:
  template <class Struct>
  struct FieldReader {
    void operator()(std::string_view key, auto member) {
      const Json* value = json.find(key);
      if (value != nullptr && status.ok()) status = reader.read(*value, target.*member);
    }
    void required(std::string_view key, auto member) {
      status.Update(json.require(key).status());
      (*this)(key, member);
    }
    void flatten(auto member) { status.Update(reader.read_fields(json, target.*member)); }

    Reader& reader;
    const Json& json;
    Struct& target;
    absl::Status status{};
  };

  template <class Struct>
  absl::Status read_fields(const Json& json, Struct& target) {
    FieldReader<Struct> reader{*this, json, target};
    fields(Of<Struct>(), reader);
    return reader.status;
  }

  template <class Value, class Target>
  static absl::Status store(const absl::StatusOr<Value>& value, Target& target) {
    if (value.ok()) target = static_cast<Target>(*value);
    return value.status();
  }

  static std::string_view text_of(const Json& json) { return json.as_string().value_or(""); }

  template <class Value>
  static absl::Status store(const Json& json, std::optional<Value> parsed, Value& target,
                            std::string_view what) {
    if (!parsed) return json.expected(what);
    target = *parsed;
    return absl::OkStatus();
  }

  template <class Type>
  static absl::StatusOr<std::size_t> read_name(const Json& json) {
    static constexpr auto known = names(Of<Type>());
    return json.as_one_of(known);
  }

  absl::Status read(const Json& json, bool& flag) { return store(json.as_bool(), flag); }

  absl::Status read(const Json& json, std::string& text) { return store(json.as_string(), text); }

  template <std::signed_integral Integer>
  absl::Status read(const Json& json, Integer& number) {
    using Limits = std::numeric_limits<Integer>;
    LANEWAY_ASSIGN_OR_RETURN(const Json bare, json.unquoted_number());
    return store(bare.as_integer(Limits::min(), Limits::max()), number);
  }

  absl::Status read(const Json& json, double& number) {
    number = std::numeric_limits<double>::infinity();
    if (json.is_word("infinity")) return absl::OkStatus();
    LANEWAY_ASSIGN_OR_RETURN(const Json bare, json.unquoted_number());
    return store(bare.as_number(), number);
  }

  absl::Status read(const Json& json, Bytes& bytes) {
    if (json.as_number().ok()) return store(json.as_integer(), bytes);
    return store(json, parse_bytes(text_of(json)), bytes, R"(a size such as "2GiB")");
  }

  absl::Status read(const Json& json, Percent& share) {
    return store(json, parse_percent(text_of(json)), share, R"(a percentage such as "45%")");
  }

  absl::Status read(const Json& json, Period& period) {
    return store(json, parse_period(text_of(json)), period, R"(a period such as "7d" or "1mo")");
  }

  absl::Status read(const Json& json, absl::Duration& duration) {
    const bool is_zero = json.as_number().value_or(1) == 0;
    return store(json, parse_duration(is_zero ? "0s" : text_of(json)), duration,
                 R"(a duration such as "250ms", "3s", "5m" or "forever")");
  }

  absl::Status read(const Json& json, Timeout& timeout) {
    absl::Duration duration;
    LANEWAY_RETURN_IF_ERROR(read(json, duration));
    timeout = absl::ToChronoNanoseconds(duration);
    return absl::OkStatus();
  }

  template <class Amount, bool Relative>
  absl::Status read(const Json& json, Bound<Amount, Relative>& bound) {
    if (json.is_word("unlimited")) {
      bound = unlimited;
      return absl::OkStatus();
    }
    if constexpr (Relative) {
      if (const std::optional<Percent> share = parse_percent(text_of(json))) {
        bound = *share;
        return absl::OkStatus();
      }
    }
    constexpr bool is_concurrency = std::is_same_v<Bound<Amount, Relative>, Concurrency>;
    if constexpr (is_concurrency) {
      if (json.is_word("auto") || json.as_object().ok()) {
        AutoConcurrency range;
        if (!json.is_word("auto")) LANEWAY_RETURN_IF_ERROR(read_object(json, range, ""));
        bound = range;
        return absl::OkStatus();
      }
    }
    Amount amount{};
    absl::Status status = read(json, amount);
    bound = amount;
    if (status.ok() || json.as_number().ok()) return status;
    return json.expected(fmt::format(
        R"({}{}{} or "unlimited")",
        std::is_arithmetic_v<Amount> ? "a number" : R"(a size such as "2GiB")",
        Relative ? R"(, a percentage such as "45%")" : "", is_concurrency ? R"(, "auto")" : ""));
  }

  absl::Status read(const Json& json, Pattern& pattern) {
    if (json.as_string().ok()) {
      pattern = std::string(text_of(json));
      return absl::OkStatus();
    }
    if (!json.as_object().ok()) return json.expected(R"(a string or {"regex": "..."})");
    const bool is_java = json.find("java_regex") != nullptr;
    const std::string_view key = is_java ? "java_regex" : "regex";
    LANEWAY_RETURN_IF_ERROR(json.check_keys(std::array{key}));
    LANEWAY_ASSIGN_OR_RETURN(const Json* regex, json.require(key));
    LANEWAY_ASSIGN_OR_RETURN(const std::string_view written, regex->as_string());
    const std::string text = is_java ? std::string(written) : java_spelling_of(written);
    return regex->place.locate(store(regexes_.compile(text), pattern));
  }

  template <class Value>
  absl::Status read(const Json& json, std::optional<Value>& target) {
    target.reset();
    if (json.is_null()) return absl::OkStatus();
    if constexpr (std::is_same_v<Value, Timeout>) {
      return read(json, target.emplace(forever));
    } else if constexpr (std::is_same_v<Value, Pattern>) {
      return read(json, target.emplace(""));
    } else {
      return read(json, target.emplace());
    }
  }

  template <class Item>
  absl::Status read(const Json& json, std::vector<Item>& target) {
    LANEWAY_ASSIGN_OR_RETURN(const auto items, json.as_array());
    target.reserve(items.size());
    for (const Json& item : items) LANEWAY_RETURN_IF_ERROR(read(item, target.emplace_back()));
    return absl::OkStatus();
  }

  absl::Status read(const Json& json, std::map<std::string, std::string>& target) {
    LANEWAY_ASSIGN_OR_RETURN(const auto members, json.as_object());
    for (const JsonMember& member : members) {
      LANEWAY_RETURN_IF_ERROR(read(member.value, target[member.key]));
    }
    return absl::OkStatus();
  }

  // A type's bare name is short for an object with no other key.
  template <class... Types>
  absl::Status read(const Json& json, std::variant<Types...>& target) {
    const bool is_bare = json.as_string().ok();
    LANEWAY_ASSIGN_OR_RETURN(const Json* type, is_bare ? &json : json.require("type"));
    LANEWAY_ASSIGN_OR_RETURN(const std::size_t index, read_name<std::variant<Types...>>(*type));
    const Json no_keys{Json::Object(), json.place};
    return read_alternative<0>(is_bare ? no_keys : json, index, target);
  }

  template <std::size_t Index, class Variant>
  absl::Status read_alternative(const Json& json, std::size_t index, Variant& target) {
    if constexpr (Index + 1 < names(Of<Variant>()).size()) {
      if (index != Index) return read_alternative<Index + 1>(json, index, target);
    }
    return read_object(json, target.template emplace<Index>(), "type");
  }

  template <class Type>
  absl::Status read(const Json& json, Type& target) {
    if constexpr (std::is_enum_v<Type>) {
      return store(read_name<Type>(json), target);
    } else {
      return read_object(json, target, "");
    }
  }

  RegexCompiler regexes_;
};

absl::Status check_version(const Json& document) {
  const Json* version = document.find("version");
  if (version == nullptr) return absl::OkStatus();
  LANEWAY_ASSIGN_OR_RETURN(const Json bare, version->unquoted_number());
  LANEWAY_ASSIGN_OR_RETURN(const std::int64_t number, bare.as_integer());
  if (number == format_version) return absl::OkStatus();
  return version->place.error(
      fmt::format("this Laneway reads format version {}, not {}", format_version, number));
}

// Notes where everything stands in a document that has been read without error.
class PlaceRecorder {
 public:
  explicit PlaceRecorder(Imported& imported) : places_(imported.places) {}

  absl::Status record(const Json& document) {
    for (const JsonMember& member : *document.get_if<Json::Object>()) {
      record(member.key, member.value);
    }
    for (const Json& lane : items(document, "lanes")) record(lane_path(name_of(lane)), lane);
    std::size_t index = 0;
    for (const Json& selector : items(document, "selectors")) {
      record(selector_path(index++), selector);
    }
    return record_groups(items(document, "groups"), "");
  }

 private:
  static std::span<const Json> items(const Json& json, std::string_view key) {
    const Json* array = json.find(key);
    return array != nullptr ? *array->as_array() : std::span<const Json>();
  }

  static std::string_view name_of(const Json& json) { return *json.find("name")->as_string(); }

  absl::Status record_groups(std::span<const Json> groups, std::string_view parent) {
    for (const Json& group : groups) {
      LANEWAY_ASSIGN_OR_RETURN(const std::string name, namer_.add(parent, group));
      const std::string path = group_path(name);
      record(path, group);
      for (const Json& lane : items(group, "lanes")) {
        LANEWAY_RETURN_IF_ERROR(namer_.add_lane(name, name_of(lane), lane.place));
        record(path + '.' + lane_path(name_of(lane)), lane);
      }
      LANEWAY_RETURN_IF_ERROR(record_groups(items(group, "subgroups"), name));
    }
    return absl::OkStatus();
  }

  void record(const std::string& path, const Json& json) {
    places_[path] = json.place;
    const auto* members = json.get_if<Json::Object>();
    if (members == nullptr || path.ends_with(".attributes")) return;
    for (const JsonMember& member : *members) record(path + '.' + member.key, member.value);
  }

  Places& places_;
  GroupNamer namer_;
};

}  // namespace
}  // namespace native

bool is_native(const Json& json) {
  const std::vector<std::string_view> keys = native::keys_of<Config>("version");
  return std::any_of(keys.begin(), keys.end(),
                     [&json](std::string_view key) { return json.find(key) != nullptr; });
}

absl::StatusOr<Imported> read_native(std::span<const Source> sources,
                                     const LoadOptions& /*options*/) {
  Imported imported;
  Notes notes;
  LANEWAY_ASSIGN_OR_RETURN(const Json document, parse_and_merge(sources, notes));
  imported.notes = std::move(notes).take();
  LANEWAY_RETURN_IF_ERROR(native::check_version(document));
  LANEWAY_RETURN_IF_ERROR(native::Reader().read_object(document, imported.config, "version"));
  LANEWAY_RETURN_IF_ERROR(native::PlaceRecorder(imported).record(document));
  return imported;
}

}  // namespace laneway::detail

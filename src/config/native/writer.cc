#include "config/native/writer.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "config/native/schema.h"
#include "config/quantity.h"
#include "config/regex/native_syntax.h"
#include "config/status_macros.h"
#include "laneway/config_file.h"

namespace laneway {
namespace detail::native {
namespace {

// Turns a value of any type in the schema into JSON.
class Writer {
 public:
  using Out = nlohmann::ordered_json;

  template <class Struct>
  Out write_object(const Struct& source, Out object = Out::object()) {
    FieldWriter<Struct> writer{*this, source, object};
    fields(Of<Struct>(), writer);
    return object;
  }

  [[nodiscard]] bool met_host_code() const { return met_host_code_; }

 private:
  template <class Struct>
  struct FieldWriter {
    void operator()(std::string_view key, auto member) {
      if (source.*member != defaults.*member) required(key, member);
    }
    void required(std::string_view key, auto member) {
      object[std::string(key)] = writer.write(source.*member);
    }
    void flatten(auto member) { object = writer.write_object(source.*member, std::move(object)); }

    Writer& writer;
    const Struct& source;
    Out& object;
    Struct defaults{};
  };

  static Out write(const std::string& text) { return text; }
  static Out write(Bytes bytes) { return format_bytes(bytes); }
  static Out write(Percent share) { return format_percent(share); }
  static Out write(Period period) { return format_period(period); }
  static Out write(absl::Duration duration) { return format_duration(duration); }

  static Out write(Timeout timeout) {
    return write(timeout.is_forever() ? absl::InfiniteDuration()
                                      : absl::FromChrono(timeout.duration()));
  }

  static Out write(double number) {
    if (std::isinf(number)) return "infinity";
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
    return is_whole ? Out(static_cast<std::int64_t>(number)) : Out(number);
  }

  // Adding keys one by one would search the whole object for each.
  static Out write(const std::map<std::string, std::string>& entries) {
    return Out::object_t(entries.begin(), entries.end());
  }

  template <class Amount, bool Relative>
  Out write(const Bound<Amount, Relative>& bound) {
    if (bound.is_unlimited()) return "unlimited";
    if (const std::optional<AutoConcurrency> range = bound.automatic()) {
      return *range == AutoConcurrency{} ? Out("auto") : write_object(*range);
    }
    return bound.amount() ? write(*bound.amount()) : write(*bound.percent());
  }

  Out write(const Pattern& pattern) {
    if (pattern.matcher() == nullptr) return pattern.text();
    const std::optional<std::string_view> regex = pattern.matcher()->regex();
    if (!regex) return host_code();
    return Out{{java_spelling_of(*regex) == *regex ? "regex" : "java_regex", std::string(*regex)}};
  }

  template <class Value>
  Out write(const std::optional<Value>& value) {
    return value ? write(*value) : Out();
  }

  template <class Item>
  Out write(const std::vector<Item>& items) {
    Out array = Out::array();
    for (const Item& item : items) array.push_back(write(item));
    return array;
  }

  template <class... Types>
  Out write(const std::variant<Types...>& variant) {
    return std::visit(
        [&]<class Type>(const Type& held) {
          if constexpr (std::is_default_constructible_v<Type>) {
            const std::string type(names(Of<std::variant<Types...>>())[variant.index()]);
            return write_object(held, Out{{"type", type}});
          } else {
            return host_code();
          }
        },
        variant);
  }

  template <class Type>
  Out write(const Type& value) {
    if constexpr (std::is_integral_v<Type>) {
      return value;
    } else if constexpr (std::is_enum_v<Type>) {
      return std::string(names(Of<Type>())[static_cast<std::size_t>(value)]);
    } else {
      return write_object(value);
    }
  }

  Out host_code() {
    met_host_code_ = true;
    return {};
  }

  bool met_host_code_ = false;
};

}  // namespace
}  // namespace detail::native

absl::StatusOr<nlohmann::ordered_json> detail::native_json(const Config& config) {
  native::Writer writer;
  nlohmann::ordered_json json = writer.write_object(config, {{"version", native::format_version}});
  if (!writer.met_host_code()) return {std::move(json)};
  return absl::FailedPreconditionError("a custom strategy or matcher cannot be written as JSON");
}

nlohmann::ordered_json detail::native_json(const Limit& limit) {
  return native::Writer().write_object(limit);
}

nlohmann::ordered_json detail::native_json(const Selector& selector) {
  return native::Writer().write_object(selector);
}

nlohmann::ordered_json detail::native_json(const Thresholds& thresholds) {
  return native::Writer().write_object(thresholds);
}

absl::StatusOr<std::string> to_json(const Config& config) {
  LANEWAY_RETURN_IF_ERROR(validate(config));
  LANEWAY_ASSIGN_OR_RETURN(const nlohmann::ordered_json json, detail::native_json(config));
  // The library's only other way to report bad UTF-8 is to throw.
  using OnBadText = nlohmann::ordered_json::error_handler_t;
  const std::string text = json.dump(2, ' ', false, OnBadText::replace);
  if (text.size() != json.dump(2, ' ', false, OnBadText::ignore).size()) {
    return absl::FailedPreconditionError("text that is not UTF-8 cannot be written as JSON");
  }
  return text + '\n';
}

}  // namespace laneway

#include "config/druid/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "config/json.h"
#include "config/status_macros.h"
#include "config/text.h"
#include "laneway/config/druid/deployment.h"

namespace laneway::druid {
namespace {

// How many bytes stand before a key of Druid's that starts `line`, in a shell script, a Dockerfile,
// a Compose file or `jvm.config`.
std::optional<std::size_t> lead_in_size(std::string_view line) {
  for (const std::string_view lead_in : {"", "export ", "ENV ", "- ", "- \"", "- '", "-D"}) {
    if (!line.starts_with(lead_in)) continue;
    const std::string_view key = line.substr(lead_in.size());
    if (key.starts_with("druid.") || key.starts_with("druid_")) return lead_in.size();
  }
  return std::nullopt;
}

// A shell or Compose takes away a comment, and the quotes around the value or the whole entry.
std::string as_launched(std::string_view value, std::string_view lead_in) {
  const std::size_t last_quote = value.find_last_of("\"'");
  value = detail::without_padding(value.substr(0, value.find(" #", last_quote + 1)));
  for (const char mark : {'"', '\''}) {
    if (!value.ends_with(mark)) continue;
    if (lead_in.ends_with(mark)) return std::string(value.substr(0, value.size() - 1));
    if (value.size() > 1 && value.starts_with(mark))
      return std::string(value.substr(1, value.size() - 2));
  }
  return std::string(value);
}

class PropertiesParser {
 public:
  explicit PropertiesParser(const detail::Source& source) : source_(source), text_(source.text()) {}

  absl::StatusOr<std::vector<Property>> run() && {
    std::vector<Property> properties;
    while (skip(" \t\f\r\n"), next_ < text_.size()) {
      if (at_one_of("#!")) {
        next_ = std::min(text_.find_first_of("\r\n", next_), text_.size());
      } else if (properties.size() == max_properties) {
        return here().error(fmt::format("the file has more than {} properties", max_properties));
      } else {
        LANEWAY_ASSIGN_OR_RETURN(properties.emplace_back(), read_property());
      }
    }
    return properties;
  }

 private:
  absl::StatusOr<Property> read_property() {
    const std::string_view lead_in =
        text_.substr(next_, lead_in_size(text_.substr(next_)).value_or(0));
    next_ += lead_in.size();
    const detail::Place key_place = here();
    LANEWAY_ASSIGN_OR_RETURN(std::string key, read_until(" \t\f=:\r\n"));
    skip(" \t\f");
    if (at_one_of("=:")) ++next_;
    skip(" \t\f");
    const detail::Place value_place = here();
    LANEWAY_ASSIGN_OR_RETURN(std::string value, read_until("\r\n"));
    absl::StripTrailingAsciiWhitespace(&value);
    const bool is_variable = absl::StartsWithIgnoreCase(key, "druid_");
    const bool is_from_launch = is_variable || !lead_in.empty();
    if (is_variable) key = absl::StrReplaceAll(key, {{"__", "_"}, {"_", "."}});
    if (is_from_launch) value = as_launched(value, lead_in);
    return Property{std::move(key), std::move(value), key_place, value_place, is_from_launch};
  }

  absl::StatusOr<std::string> read_until(std::string_view ends) {
    std::string read;
    while (join_lines(), next_ < text_.size() && !at_one_of(ends)) {
      if (text_.substr(next_).starts_with("\\u")) {
        LANEWAY_RETURN_IF_ERROR(read_unicode(read));
      } else if (text_[next_] != '\\') {
        read += text_[next_++];
      } else if (++next_ < text_.size()) {
        const std::size_t control = std::string_view("tnrf").find(text_[next_]);
        read += control != std::string_view::npos ? "\t\n\r\f"[control] : text_[next_];
        ++next_;
      }
    }
    return read;
  }

  // JSON spells these escapes as Java does, so its parser joins surrogates and makes the UTF-8.
  absl::Status read_unicode(std::string& read) {
    constexpr std::size_t escape_size = 6;
    const detail::Place start = here();
    while (next_ < text_.size() && text_.substr(next_).starts_with("\\u")) next_ += escape_size;
    detail::Notes none;
    const absl::StatusOr<detail::Json> decoded = detail::parse_json(
        fmt::format("\"{}\"", text_.substr(start.offset, next_ - start.offset)), {}, none);
    if (!decoded.ok()) {
      return start.error(
          R"(\u needs the four hex digits of a character; for a backslash write \\)");
    }
    read += *decoded->get_if<std::string>();
    return absl::OkStatus();
  }

  // A backslash at the end of a line hides the line break and the next line's indent.
  void join_lines() {
    while (text_.substr(next_).starts_with("\\\n") || text_.substr(next_).starts_with("\\\r")) {
      next_ += text_.substr(next_).starts_with("\\\r\n") ? 3 : 2;
      while (at_one_of(" \t\f")) ++next_;
    }
  }

  void skip(std::string_view blanks) {
    while (join_lines(), at_one_of(blanks)) ++next_;
  }
  [[nodiscard]] bool at_one_of(std::string_view bytes) const {
    return next_ < text_.size() && bytes.find(text_[next_]) != std::string_view::npos;
  }
  [[nodiscard]] detail::Place here() const { return source_.at(next_); }

  const detail::Source& source_;
  std::string_view text_;
  std::size_t next_ = 0;
};

// `reference` is what stands between the braces.
absl::StatusOr<std::string> look_up_variable(std::string_view reference) {
  const std::size_t fallback = reference.find(":-");
  const std::string name(reference.substr(0, fallback));
  if (name.starts_with("file:")) {
    return absl::InvalidArgumentError(
        "${file:..} is refused, so that a config cannot read other files; use ${env:NAME}");
  }
  if (name.starts_with("env:")) {
    if (const char* value = std::getenv(name.substr(4).c_str())) return value;
  }
  if (fallback != std::string_view::npos) return std::string(reference.substr(fallback + 2));
  return absl::InvalidArgumentError(
      fmt::format("the variable {} is not set{}", detail::quote(name),
                  name.starts_with("env:") ? "" : "; with no JVM there is only ${env:NAME}"));
}

}  // namespace

bool has_druid_key(std::string_view text) {
  for (const absl::string_view line :
       absl::StrSplit(detail::absl_view(text), absl::ByAnyChar("\r\n"))) {
    if (lead_in_size(detail::without_padding({line.data(), line.size()}))) return true;
  }
  return false;
}

absl::StatusOr<std::vector<Property>> parse_properties(const detail::Source& source) {
  return PropertiesParser(source).run();
}

absl::StatusOr<std::string> expand_variables(std::string_view text) {
  constexpr std::size_t max_nesting = 16;
  const std::size_t max_size = text.size() + (std::size_t{64} << 10U);
  std::string expanded;
  std::vector<std::size_t> open;  // Where each unfinished reference starts in `expanded`.
  while (!text.empty()) {
    std::size_t taken = 1;
    if (text.starts_with("$${")) {
      expanded += "${";
      taken = 3;
    } else if (text.starts_with("${")) {
      open.push_back(expanded.size());
      taken = 2;
    } else if (text.front() == '}' && !open.empty()) {
      LANEWAY_ASSIGN_OR_RETURN(const auto value, look_up_variable(expanded.substr(open.back())));
      expanded.replace(open.back(), std::string::npos, value);
      open.pop_back();
    } else {
      expanded += text.front();
    }
    text.remove_prefix(taken);
    if (open.size() > max_nesting || expanded.size() > max_size) {
      return absl::InvalidArgumentError("its variables nest more than 16 deep or add over 64 KiB");
    }
  }
  if (!open.empty()) return absl::InvalidArgumentError(R"(has a "${" with no "}")");
  return expanded;
}

}  // namespace laneway::druid

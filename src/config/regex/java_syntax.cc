#include "config/regex/java_syntax.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>
#include <vector>

#include "config/text.h"

namespace laneway::detail {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

std::string code_point(std::uint32_t code) { return fmt::format("\\x{{{:x}}}", code); }

// One byte, in a form that has no special meaning in either syntax.
std::string plain_byte(char byte) {
  const bool is_safe = !absl::ascii_isascii(byte) || absl::ascii_isalpha(byte);
  return is_safe ? std::string(1, byte) : code_point(static_cast<std::uint32_t>(byte));
}

// Java too spells out `\Q...\E` before it reads anything else.
std::string without_quoting(std::string_view regex) {
  std::string result;
  while (!regex.empty()) {
    std::size_t size = regex.starts_with('\\') ? 2 : 1;
    if (regex.starts_with("\\Q")) {
      const std::string_view quoted = regex.substr(2, regex.find("\\E", 2) - 2);
      for (const char byte : quoted) result += plain_byte(byte);
      size = quoted.size() + 4;
    } else {
      result += regex.substr(0, size);
    }
    regex.remove_prefix(std::min(size, regex.size()));
  }
  return result;
}

// What `\p{name}` or `\P{name}` is inside a class.
std::string property_class(std::string_view name, bool negated, bool any_case) {
  constexpr std::array posix = {"Lower", "Upper", "ASCII", "Alpha", "Digit",  "Alnum", "Punct",
                                "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"};
  if (std::find(posix.begin(), posix.end(), name) != posix.end()) {
    return fmt::format("[:{}{}:]", negated ? "^" : "", lower_case(name));
  }
  for (const std::string_view kind : {"Is", "java", "gc=", "general_category=", "sc=", "script="}) {
    if (name.starts_with(kind)) name.remove_prefix(kind.size());
  }
  constexpr auto aliases =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"Letter", "L"},
                                                                    {"Digit", "Nd"},
                                                                    {"LetterOrDigit", "Xan"},
                                                                    {"Punctuation", "P"},
                                                                    {"Control", "Cc"},
                                                                    {"LC", "L&"},
                                                                    {"all", "Any"}});
  for (const auto& [alias, meaning] : aliases) {
    if (same_letters(name, alias)) name = meaning;
  }
  for (const std::string_view cased : {"Lu", "Ll", "Lt", "Lowercase", "Uppercase"}) {
    if (any_case && same_letters(name, cased)) name = "L&";
  }
  return fmt::format("\\{}{{{}}}", negated ? 'P' : 'p', name);
}

// Keeps the first error, and then acts as if the regex had ended.
class JavaTranslator {
 public:
  explicit JavaTranslator(std::string_view regex) : text_(without_quoting(regex)), rest_(text_) {}

  absl::StatusOr<TranslatedRegex> run() && {
    read_prefix();
    while (skip_comments(), !rest_.empty()) read_item();
    if (flags_.size() > 1) fail("missing )");
    if (!status_.ok()) return status_;
    return std::move(result_);
  }

 private:
  // A character or a set of them, as it is written inside a class.
  struct Member {
    std::string text;
    bool is_set = false;
  };

  struct Flags {
    bool any_case = false;
    bool comments = false;
    bool dot_takes_all = false;
  };

  void read_prefix() {
    const std::string_view text = rest_.substr(rest_.starts_with('^') ? 1 : 0);
    const auto is_plain = [](char byte) {
      return absl::ascii_isalnum(byte) || is_one_of(byte, "_-@/:");
    };
    const auto end = std::find_if_not(text.begin(), text.end(), is_plain);
    result_.prefix.assign(text.begin(), end);
    if (end != text.begin() && end != text.end() && is_one_of(*end, "?*{"))
      result_.prefix.pop_back();
  }

  void read_item() {
    if (const std::string_view repeat = take_repeat(); !repeat.empty()) {
      if (!std::exchange(can_repeat_, false)) fail("there is nothing here to repeat");
      result_.pattern += repeat;
      skip_comments();
      if (rest_.starts_with('?') || rest_.starts_with('+')) result_.pattern += take(1);
      result_.pattern += "(?C)";
      return;
    }
    if (accept("(")) {
      can_repeat_ = false;
      open_group();
      return;
    }
    can_repeat_ = !rest_.starts_with('|');
    is_at_start_ = false;
    if (rest_.starts_with('|') && flags_.size() == 1) result_.prefix.clear();
    if (rest_.starts_with(')')) close_group();
    if (!rest_.empty()) result_.pattern += read_atom();
  }

  std::string read_atom() {
    if (accept("[")) return read_class(1);
    // Stored configs count on a dot's taking every other line end.
    if (accept(".")) return flags_.back().dot_takes_all ? "." : "[^\\n]";
    if (is_one_of(rest_.front(), "|)")) return std::string(take(1));
    // In a group, since Java lets an anchor be repeated.
    if (is_one_of(rest_.front(), "^$")) return fmt::format("(?:{})", take(1));
    if (rest_.size() > 1 && rest_.front() == '\\') {
      if (rest_.starts_with("\\b{g}")) fail("\\b{g} is not supported");
      if (rest_.size() > 1 && is_one_of(rest_[1], "AbBGRXzZ"))
        return fmt::format("(?:{})", take(2));
      if (accept("\\k<")) return back_reference(take_name());
      if (rest_.size() > 1 && is_one_of(rest_[1], decimal_digits.substr(1)))
        return back_reference(take_group_number());
    }
    const Member member = read_member();
    return member.text.starts_with('[') ? '[' + member.text + ']' : member.text;
  }

  std::string_view take_repeat() {
    if (is_one_of(rest_.front(), "*+?")) return take(1);
    if (!rest_.starts_with('{')) return {};
    std::size_t end = rest_.find_first_not_of(decimal_digits, 1);
    if (end == 1 || end == std::string_view::npos) return {};
    if (rest_[end] == ',') end = rest_.find_first_not_of(decimal_digits, end + 1);
    return end != std::string_view::npos && rest_[end] == '}' ? take(end + 1) : "";
  }

  void open_group() {
    flags_.push_back(flags_.back());
    skip_comments();
    for (const std::string_view kind : {"?:", "?=", "?!", "?>", "?<=", "?<!"}) {
      if (!accept(kind)) continue;
      result_.pattern += fmt::format("({}", kind);
      return;
    }
    if (accept("?<") || accept("?P<")) {
      ++groups_;
      result_.pattern += fmt::format("(?<{}>", take_name());
    } else if (accept("?")) {
      read_flags();
    } else {
      ++groups_;
      result_.pattern += '(';
    }
  }

  void close_group() {
    if (flags_.size() == 1) return fail("this ) closes nothing");
    flags_.pop_back();
  }

  // `i-s)` or `i-s:`
  void read_flags() {
    const bool is_outermost = flags_.size() == 2;
    std::string kept;
    for (bool on = true; !rest_.empty() && is_one_of(rest_.front(), on ? "imsxuUd-" : "imsxuUd");) {
      const char flag = take(1).front();
      if (flag == '-') on = false;
      if (is_one_of(flag, "ims-")) kept += flag;
      if (flag == 'i') flags_.back().any_case = on;
      if (flag == 's') flags_.back().dot_takes_all = on;
      if (flag == 'x') flags_.back().comments = on;
      if (flag != 'U' && flag != 'd') continue;
      (flag == 'U' ? result_.unicode_classes : result_.unix_lines) = on;
      if (!is_at_start_ || !is_outermost || rest_.find(':') < rest_.find(')')) {
        fail("the flags U and d work only at the start, for the whole regex");
      }
    }
    if (!rest_.starts_with(':') && !rest_.starts_with(')')) fail("unknown flag or kind of group");
    if (rest_.starts_with(')')) flags_.erase(flags_.end() - 2);
    result_.pattern += fmt::format("(?{}{}", kept, take(1));
  }

  static std::string back_reference(std::string_view group) {
    return fmt::format("(?:(?C{})\\g{{{}}})", TranslatedRegex::back_reference_callout, group);
  }

  // With its `>`.
  std::string_view take_name() {
    const auto is_in_name = [](char byte) { return absl::ascii_isalnum(byte) || byte == '_'; };
    const auto end = std::find_if_not(rest_.begin(), rest_.end(), is_in_name);
    const std::string_view name = take(static_cast<std::size_t>(end - rest_.begin()));
    if (name.empty() || absl::ascii_isdigit(name.front()) || !accept(">")) {
      fail("a group's name is a letter, then letters and digits, then >");
    }
    return name;
  }

  // A further digit belongs to the number only if there is such a group by now.
  std::string_view take_group_number() {
    take(1);
    std::size_t size = 1;
    while (size < rest_.size() && absl::ascii_isdigit(rest_[size]) &&
           to_integer(rest_.substr(0, size + 1)) <= groups_) {
      ++size;
    }
    return take(size);
  }

  // PCRE2's classes neither nest nor intersect, so those that do become look-aheads.
  std::string read_class(std::size_t depth) {
    if (depth > 32) fail("classes are nested more than 32 deep");
    const bool negated = accept("^");
    std::vector<std::string> intersected;
    std::vector<std::string> united;
    std::string members;
    const auto end_operand = [&] {
      if (!members.empty()) united.push_back('[' + std::exchange(members, "") + ']');
      if (!united.empty()) intersected.push_back(fmt::format("{}", fmt::join(united, "|")));
      united.clear();
    };
    for (bool is_first = true; skip_comments(), is_first || !accept("]"); is_first = false) {
      if (rest_.empty()) break;
      if (accept("[")) {
        united.push_back(read_class(depth + 1));
      } else if (accept("&&")) {
        end_operand();
      } else {
        members += read_range();
      }
      if (rest_.empty()) fail("missing ]");
    }
    if (intersected.empty() && united.empty() && !members.empty()) {
      return fmt::format("[{}{}]", negated ? "^" : "", members);
    }
    end_operand();
    if (intersected.empty()) fail("a class is empty");
    return fmt::format("(?:(?{}(?={}))(?s:.))", negated ? '!' : '=',
                       fmt::join(intersected, ")(?="));
  }

  std::string read_range() {
    const Member low = read_member();
    skip_comments();
    if (low.is_set || rest_.starts_with("-]") || rest_.starts_with("-[") || !accept("-"))
      return low.text;
    skip_comments();
    const Member high = read_member();
    if (high.is_set) fail("a range must end in one character");
    return low.text + '-' + high.text;
  }

  Member read_member() {
    const bool is_escaped = accept("\\");
    if (rest_.empty()) {
      fail("it ends too soon");
      return {};
    }
    if (is_escaped && absl::ascii_isalnum(rest_.front())) return read_escape(take(1).front());
    std::string character = plain_byte(take(1).front());
    while (!rest_.empty() && continues_character(rest_.front())) character += take(1);
    return {character};
  }

  Member read_escape(char letter) {
    if (is_one_of(letter, "dDhHsSvVwW")) return {{'\\', letter}, true};
    if (is_one_of(letter, "aefnrt")) return {{'\\', letter}};
    if (letter == 'p' || letter == 'P') {
      return {property_class(rest_.starts_with('{') ? take_braced() : take(1), letter == 'P',
                             flags_.back().any_case),
              true};
    }
    if (letter == 'x')
      return {code_point(rest_.starts_with('{') ? number(take_braced(), 16) : take_hex(2))};
    if (letter == 'u') return {code_point(take_utf16())};
    if (letter == 'c' && !rest_.empty())
      return {code_point(static_cast<unsigned char>(take(1).front()) ^ 64U)};
    if (letter == '0') {
      const std::size_t longest = !rest_.empty() && rest_.front() <= '3' ? 3 : 2;
      return {code_point(number(take(std::min(rest_.find_first_not_of("01234567"), longest)), 8))};
    }
    fail(fmt::format("\\{} is not supported here", letter));
    return {};
  }

  std::uint32_t take_utf16() {
    const std::uint32_t high = take_hex(4);
    if (high >> 10U != 0x36 || !accept("\\u")) return high;
    const std::uint32_t low = take_hex(4);
    return low >> 10U == 0x37 ? 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU) : high;
  }

  std::uint32_t take_hex(std::size_t digits) {
    return number(rest_.size() < digits ? "" : take(digits), 16);
  }

  std::uint32_t number(std::string_view digits, int base) {
    std::uint32_t value = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error != std::errc() || end != digits.data() + digits.size())
      fail("an escape lacks its digits");
    return value;
  }

  std::string_view take_braced() {
    take(1);
    const std::string_view inside = take(rest_.find('}'));
    if (!accept("}")) fail("missing }");
    return inside;
  }

  // Under the flag x. Java skips them inside classes too.
  void skip_comments() {
    while (flags_.back().comments && !rest_.empty()) {
      if (rest_.front() != '#' && !absl::ascii_isspace(rest_.front())) return;
      take(rest_.front() == '#' ? rest_.find_first_of("\r\n") : 1);
    }
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view start) {
    return rest_.starts_with(start) && !take(start.size()).empty();
  }

  void fail(std::string_view cause) {
    status_.Update(absl::InvalidArgumentError(absl_view(cause)));
    rest_ = "";
  }

  const std::string text_;
  std::string_view rest_;
  TranslatedRegex result_;
  absl::Status status_;
  // For the whole regex and then for each open group.
  std::vector<Flags> flags_{Flags{}};
  std::int64_t groups_ = 0;
  bool can_repeat_ = false;
  bool is_at_start_ = true;
};

}  // namespace

absl::StatusOr<TranslatedRegex> translate_java_regex(std::string_view regex) {
  return JavaTranslator(regex).run();
}

}  // namespace laneway::detail

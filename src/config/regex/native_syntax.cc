#include "config/regex/native_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <vector>

namespace laneway::detail {
namespace {

class Respeller {
 public:
  explicit Respeller(std::string_view native) : rest_(native) {}

  std::string run() && {
    while (!rest_.empty()) {
      if (rest_.starts_with('\\')) {
        read_escape();
      } else if (rest_.starts_with('[')) {
        ++class_depth_;
        copy(rest_.starts_with("[^") ? 2 : 1);
        if (rest_.starts_with(']')) copy(1);
      } else if (class_depth_ > 0) {
        class_depth_ -= rest_.starts_with(']') ? 1 : 0;
        copy(1);
      } else if (rest_.starts_with('(')) {
        open_group();
      } else if (const std::size_t size = repeat_size(); size > 0 && is_ungreedy_.back()) {
        copy(size);
        rest_.starts_with('?') ? replace(1, "") : replace(0, "?");
      } else {
        if (rest_.starts_with(')') && is_ungreedy_.size() > 1) is_ungreedy_.pop_back();
        copy(1);
      }
    }
    return std::move(java_);
  }

 private:
  void read_escape() {
    const std::size_t digits = span_of("01234567", 1, 3);
    if (rest_.starts_with("\\Q")) {
      copy(rest_.find("\\E"));
    } else if (digits > 1 || rest_.starts_with("\\0")) {
      unsigned code = 0;
      std::from_chars(&rest_[1], &rest_[1] + digits, code, 8);
      replace(1 + digits, fmt::format("\\x{{{:x}}}", code));
    } else if (rest_.starts_with("\\v")) {
      replace(2, "\\x0B");
    } else if (rest_.starts_with("\\C")) {
      replace(2, "(?s:.)");
    } else if (rest_.starts_with("\\p{^") || rest_.starts_with("\\P{^")) {
      replace(4, rest_[1] == 'p' ? "\\P{" : "\\p{");
    } else {
      // The braces of `\x{41}` are no repeat.
      copy(rest_.starts_with("\\x{") ? 3 : 2);
    }
  }

  void open_group() {
    const bool has_flags = rest_.starts_with("(?");
    const std::size_t size = has_flags ? span_of("imsxuUd-", 2) : 0;
    std::string flags(rest_.substr(has_flags ? 2 : 1, size));
    const std::size_t at = flags.find('U');
    const bool is_ungreedy = at != std::string::npos ? at < flags.find('-') : is_ungreedy_.back();
    std::erase(flags, 'U');
    copy(has_flags ? 2 : 1);
    replace(size, flags);
    // Flags with no colon last to the end of the enclosing group.
    if (has_flags && rest_.starts_with(')')) is_ungreedy_.back() = is_ungreedy;
    is_ungreedy_.push_back(is_ungreedy);
  }

  [[nodiscard]] std::size_t repeat_size() const {
    if (span_of("*+?", 0, 1) == 1) return 1;
    if (!rest_.starts_with('{') || span_of("0123456789", 1) == 0) return 0;
    const std::size_t end = 1 + span_of("0123456789,", 1);
    return rest_.substr(end).starts_with('}') ? end + 1 : 0;
  }

  // How many of `letters` stand in a row at `from`.
  [[nodiscard]] std::size_t span_of(std::string_view letters, std::size_t from,
                                    std::size_t most = std::string_view::npos) const {
    const std::string_view text = rest_.substr(from, most);
    return std::min(text.find_first_not_of(letters), text.size());
  }

  void copy(std::size_t size) { replace(size, rest_.substr(0, size)); }

  void replace(std::size_t size, std::string_view text) {
    java_ += text;
    rest_.remove_prefix(std::min(size, rest_.size()));
  }

  std::string_view rest_;
  std::string java_;
  int class_depth_ = 0;
  /// For the whole regex, and then for each open group.
  std::vector<bool> is_ungreedy_{false};
};

}  // namespace

std::string java_spelling_of(std::string_view native) { return Respeller(native).run(); }

}  // namespace laneway::detail

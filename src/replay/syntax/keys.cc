#include "replay/syntax/keys.h"

#include <algorithm>

#include "config/text.h"
#include "replay/syntax/scanning.h"

namespace laneway::replay {
namespace {

bool is_same_key(std::string_view key, std::string_view name) {
  // The last letters rule most pairs out, with no call.
  const auto last_of = [](std::string_view text) { return text.back() | 0x20; };
  return key.empty() ||
         (last_of(key) == last_of(name) && (key == name || detail::same_letters(key, name)));
}

}  // namespace

Keys::Keys(std::span<const std::string> names, std::span<const std::size_t> wanted,
           bool keeps_spaces)
    : is_learning_(false),
      keeps_spaces_(keeps_spaces),
      by_size_(longest + 1),
      parents_(longest + 1),
      cells_(names.size()) {
  for (const std::size_t index : wanted) {
    const std::string& name = names[index];
    if (name.size() > longest || std::ranges::count(wanted_, index, &Wanted::index) > 0) continue;
    by_size_[name.size()].push_back(wanted_.size());
    wanted_.push_back({name, index});
    for (std::size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
      parents_[dot].push_back(name.substr(0, dot));
    }
  }
}

void Keys::clear() {
  for (Wanted& each : wanted_) each.value.clear();
}

std::string* Keys::value_of(std::string_view key) {
  if (key.size() > longest) return nullptr;
  if (is_learning_) {
    if (learned_.size() < max_columns && known_.insert(detail::lower_case(key)).second) {
      learned_.emplace_back(key);
    }
    return nullptr;
  }
  for (const std::size_t place : by_size_[key.size()]) {
    if (is_same_key(key, wanted_[place].name)) return &wanted_[place].value;
  }
  return nullptr;
}

bool Keys::wants_any_below(std::string_view path) const {
  if (path.size() >= longest) return false;
  return is_learning_ || std::ranges::any_of(parents_[path.size()], [path](const auto& parent) {
           return is_same_key(path, parent);
         });
}

Cells Keys::cells() {
  for (const Wanted& each : wanted_)
    cells_[each.index] = keeps_spaces_ ? std::string_view(each.value) : trimmed(each.value);
  return cells_;
}

}  // namespace laneway::replay

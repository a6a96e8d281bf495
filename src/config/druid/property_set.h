#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/druid/properties.h"
#include "config/druid/value_reader.h"
#include "laneway/config/druid/deployment.h"

namespace laneway::druid {

/// The properties of several files as one, less those of other components. It remembers which were
/// taken, so that none is dropped silently. Errors and notes go to the reader. For one thread.
class PropertySet {
 public:
  explicit PropertySet(ValueReader& reader) : reader_(reader) {}

  /// Merges a file in, and returns what it says about its own process. Among several files, only a
  /// broker's HTTP settings and default context count.
  std::optional<Process> add_file(const detail::Source& source, bool is_one_of_several);
  /// Lays the files over each other, once all are added.
  void combine();

  Setting take(std::string_view key);
  /// Those whose key goes on from `key` with a dot, in the order that the files give.
  std::vector<Setting> take_below(std::string_view key);

  void note_untaken();

 private:
  /// Each overrides those before it, as it does in Druid.
  enum class Layer : std::uint8_t { common, service, launch };

  struct Entry {
    Setting setting;
    std::size_t order = 0;
    bool taken = false;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  using Layers = std::array<Entries, static_cast<std::size_t>(Layer::launch) + 1>;

  Setting to_setting(const Property& property);
  void add(Entries& file, const Setting& setting);
  void merge(Entries& layer, const Entries& file);
  bool is_skipped(const Property& property);

  ValueReader& reader_;
  Layers layers_;
  Entries entries_;
  std::size_t added_ = 0;
};

}  // namespace laneway::druid

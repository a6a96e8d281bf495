#include <cstddef>
#include <set>
#include <string>

#include "laneway/detail/base/hash.h"
#include "support/catch.h"

namespace laneway::detail {
namespace {

TEST_CASE("Names that differ in any one letter spread over a small table") {
  for (std::size_t size = 1; size <= 40; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      std::string name(size, 'n');
      std::set<std::size_t> places;
      for (name[at] = 'a'; name[at] <= 'z'; ++name[at]) places.insert(NameHash()(name) % 128);
      CAPTURE(size, at);
      CHECK(places.size() >= 13);
    }
  }
}

TEST_CASE("Names are the same only if their sizes and all their letters are") {
  for (std::size_t size = 0; size <= 40; ++size) {
    const std::string name(size, 'n');
    CAPTURE(size);
    CHECK(SameName()(name, std::string(size, 'n')));
    CHECK_FALSE(SameName()(name, name + 'n'));
    CHECK_FALSE(SameName()(name + 'n', name));
    for (std::size_t at = 0; at < size; ++at) {
      CHECK_FALSE(SameName()(name, std::string(name).replace(at, 1, "m")));
    }
  }
}

}  // namespace
}  // namespace laneway::detail

#include "engine/support/pruning.hpp"

#include <vector>

#include "tests/support/support.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a list of streams is pruned in linear time, and dead ones don't pile up") {
  constexpr std::size_t count = 10'000;
  for (const bool dead : {false, true}) {
    Pruning pruning;
    std::vector<int> items;
    std::size_t looks = 0;
    for (std::size_t n = 0; n < count; ++n) {
      pruning.prune(items, [&](int /*item*/) { return ++looks, dead; });
      items.push_back(0);
    }
    CHECK(looks <= 2 * count);
    CHECK((dead ? items.size() <= 64 : items.size() == count));
  }
}

}  // namespace
}  // namespace kiln::test

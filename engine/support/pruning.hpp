#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <map>
#include <ranges>
#include <vector>

namespace kiln {

/// Erases the dead items of a growing container, but only each time that it has doubled. So adding an item takes
/// constant time on average, however many are alive.
class Pruning {
 public:
  template <std::ranges::sized_range Container>
  void prune(Container& items, const std::predicate<const std::ranges::range_value_t<Container>&> auto& is_dead) {
    if (items.size() < next_size_) return;
    std::erase_if(items, is_dead);
    next_size_ = std::max(least_size, 2 * items.size());
  }

 private:
  static constexpr std::size_t least_size = 64;
  std::size_t next_size_ = least_size;
};

}  // namespace kiln

#include "engine/backends/cuda/driver/geometry.hpp"

#include <bit>

namespace kiln::cuda {
namespace {

/// A stencil's rows share cache lines with their neighbours, so a block takes a few rows rather than one long one.
constexpr unsigned preferred_width = 128;
constexpr unsigned max_block_depth = 64;

[[nodiscard]] unsigned fitted(index extent, unsigned most) {
  return extent >= most ? most : std::min(most, std::bit_ceil(static_cast<unsigned>(extent)));
}

}  // namespace

Extents block_for(const Range& range, unsigned threads) {
  if (range.rank() == 1) return {fitted(range.extent(0), threads), 1, 1};
  const unsigned width = fitted(range.extent(0), std::min(threads, preferred_width));
  const unsigned height = fitted(range.extent(1), threads / width);
  const unsigned wider = fitted(range.extent(0), threads / height);
  return {wider, height,
          fitted(range.extent(2) * range.extent(3), std::min(threads / (wider * height), max_block_depth))};
}

}  // namespace kiln::cuda

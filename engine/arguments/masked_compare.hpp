#pragma once

#include <kiln/detail/tokens.hpp>

#include <span>

namespace kiln::arguments {

/// Whether two streams, each as long as `mask`, agree in every bit that it sets.
[[nodiscard]] bool agree(const detail::Word* one, const detail::Word* other, std::span<const detail::Word> mask);

/// A quick hash of the bits that `mask` sets. It only guides heuristics.
[[nodiscard]] detail::Word fingerprint(const detail::Word* words, std::span<const detail::Word> mask);

/// A fingerprint is the sum of these, so a few changes can update it.
[[nodiscard]] constexpr detail::Word fingerprint_term(std::size_t position, detail::Word bits) {
  return (bits ^ bits >> 32U) * (2 * position + 1);
}

}  // namespace kiln::arguments

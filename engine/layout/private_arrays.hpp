#pragma once

#include <kiln/range.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/arguments/value.hpp"
#include "engine/backends/workspace.hpp"
#include "engine/layout/shape.hpp"

// Scratch arrays and slices. Their first child is a scratch array's offset, typed as a pointer to its elements, or the
// span that is sliced; the rest are extents. Extents belong to a launch's signature, so offsets are worked out once.
namespace kiln::layout {

/// Where an iteration's elements are. Cached code depends on the rule that chooses.
enum class Home : std::uint8_t { registers, pooled, block, slices };

[[nodiscard]] inline bool is_private(const Shape& shape) {
  return shape.kind == Shape::Kind::scratch || shape.kind == Shape::Kind::slices;
}
/// Its elements, if every extent is folded and their product makes sense.
[[nodiscard]] std::optional<std::size_t> folded_size(const Shape& array);
/// `listed` is whether it lies inside a vector.
[[nodiscard]] Home home_of(const Shape& array, bool listed);
[[nodiscard]] backend::PrivateUse private_use_of(const Shape& shape, bool listed = false);

/// The private arrays of all walks with one signature.
class PrivateArrays {
 public:
  struct Array {
    std::string path;
    Home home = Home::pooled;
    std::size_t count = 0;
    std::size_t bytes = 0;
    // Of slices: the size of their span, or else where the walk has it.
    const detail::Word* frozen_size = nullptr;
    std::size_t size_word = 0;
  };

  /// Returns a scratch array's offset. Throws, with the path, for extents that are negative or too large.
  std::size_t add(const arguments::Value& value, const Shape& shape, bool listed, const detail::Word* words);

  [[nodiscard]] const std::vector<Array>& all() const { return arrays_; }
  [[nodiscard]] backend::ScratchBytes scratch_bytes() const { return bytes_; }
  /// Throws unless the arrays of this walk can serve the range.
  void check(const detail::Word* words, const Range& range) const;

 private:
  std::vector<Array> arrays_;
  backend::ScratchBytes bytes_;
};

}  // namespace kiln::layout

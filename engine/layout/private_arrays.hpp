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

// Private arrays are scratch arrays and slices. In a Shape, the first child of one is the scratch array's offset or the
// span that is sliced, and the rest are extents. Extents are part of the signature, so offsets are worked out once.
namespace kiln::layout {

/// Where a private array's elements are. Cached code depends on how this is chosen.
enum class PrivateStorage : std::uint8_t {
  registers,
  per_thread,  ///< In the thread's part of the workspace.
  per_block,   ///< One array for a block, in CUDA shared memory or the workspace.
  slices,      ///< In the user's buffer.
};

[[nodiscard]] inline bool is_private(const Shape& shape) {
  return shape.kind == Shape::Kind::scratch || shape.kind == Shape::Kind::slices;
}
/// The number of its elements, if every extent is folded and their product is a valid size.
[[nodiscard]] std::optional<std::size_t> folded_size(const Shape& array);
[[nodiscard]] PrivateStorage storage_of(const Shape& array, bool in_vector);
[[nodiscard]] backend::PrivateUse private_use_of(const Shape& shape, bool in_vector = false);

/// The private arrays of all launches with one signature.
class PrivateArrays {
 public:
  struct Array {
    std::string path;
    PrivateStorage storage = PrivateStorage::per_thread;
    std::size_t count = 0;
    std::size_t bytes = 0;
    // For slices, where the span's size is: at this address if the span is frozen, or else at this word.
    const detail::Word* frozen_size = nullptr;
    std::size_t size_word = 0;
  };

  /// Adds an array, and returns its offset if it is in the workspace. Throws Error for a negative or huge extent.
  std::size_t add(const arguments::Value& value, const Shape& shape, bool in_vector, const detail::Word* words);

  [[nodiscard]] const std::vector<Array>& all() const { return arrays_; }
  [[nodiscard]] backend::ScratchBytes scratch_bytes() const { return bytes_; }
  /// Throws Error if a sliced buffer is too small for the range, or a `per_block` array is launched without a grid.
  void check(const detail::Word* words, const Range& range) const;

 private:
  std::vector<Array> arrays_;
  backend::ScratchBytes bytes_;
};

}  // namespace kiln::layout

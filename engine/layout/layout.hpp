#pragma once

#include <kiln/space.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/layout/shape.hpp"

// A Layout gives each member of a closure a space and an offset. Members keep their order and C's padding, and what
// lies directly in a space is sorted by alignment, largest first. The cache stores only the spaces, so a change to this
// rule needs a new `launch_abi`.
namespace kiln::layout {

/// Why a part is in its space; `explain` puts it in words. The cache holds these numbers, so add only at the end.
enum class Reason : std::uint8_t { fits, asked, too_large, constant_full, divergent, light, heavy, writable_globals };

/// Where one part goes, and why.
struct Assignment {
  Space space = Space::param;
  Reason reason = Reason::fits;

  friend bool operator==(const Assignment&, const Assignment&) = default;
};

/// What a closure's bytes hold for an array.
enum class ArrayForm : std::uint8_t {
  stored,    ///< The elements, in place.
  folded,    ///< No bytes: the elements are in the code, or have no bytes themselves.
  indirect,  ///< A pointer to the elements, in global memory.
  dynamic,   ///< That pointer, and the length, which is a run-time value.
};

/// The size and position of one node of a Shape. Slots form a tree that matches the Shape's.
struct Slot {
  const Shape* shape = nullptr;
  std::size_t bytes = 0;  ///< Its size if it weren't split. 0 if all of it is folded.
  std::size_t alignment = 1;
  std::size_t offset = 0;  ///< From the start of its parent, or of its space if the parent is split.
  Space space = Space::param;
  /// Its members lie in several spaces, so its mirror holds references to them. The root is always split.
  bool split = false;
  ArrayForm form = ArrayForm::stored;
  std::vector<Slot> children;

  /// The distance between an array's elements. C++ gives an empty type one byte.
  [[nodiscard]] std::size_t stride() const { return children.front().bytes == 0 ? 1 : children.front().bytes; }
  [[nodiscard]] bool points_to_global() const { return form == ArrayForm::indirect || form == ArrayForm::dynamic; }
};

/// An object is wide if splitting it would take more references than this. Optimisers remove a mirror of references
/// only while it has under about a thousand loads and stores. Past that, their time grows with the cube of its size.
inline constexpr std::size_t max_cheap_references = 500;

/// What is placed as a whole: a scalar, a pointer, a span or an array, outside any array.
struct Part {
  Slot* slot = nullptr;
  std::string path;
  std::optional<Space> asked;  ///< By kiln::place or kiln::by_ref.
  Assignment assignment;
  const Slot* wide_object = nullptr;  ///< The outermost one that holds it, if any.

  /// Whether it is an array whose elements lie in the part's own space.
  [[nodiscard]] bool is_table() const {
    return slot->shape->kind == Shape::Kind::array && slot->form == ArrayForm::stored;
  }
};

/// For one target, the space and offset of everything in a Shape, which must outlive it.
class Layout {
 public:
  /// Starts with every part in parameter space.
  explicit Layout(const Shape& shape);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  /// Takes one assignment for each of `parts()`, and works out the offsets.
  void assign(std::span<const Assignment> assignments);
  [[nodiscard]] std::vector<Assignment> assignments() const;

  [[nodiscard]] const Slot& root() const { return root_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// This leaves out elements that arrays only point to. Those follow the rest in global memory.
  [[nodiscard]] std::size_t bytes(Space space) const { return bytes_[static_cast<std::size_t>(space)]; }
  /// The boundary on which parameter space and constant memory must start.
  [[nodiscard]] std::size_t alignment() const { return alignment_; }
  /// All of parameter space, with the engine's own bytes and the padding.
  [[nodiscard]] std::size_t total_param_bytes() const;

 private:
  Slot root_;
  std::vector<Part> parts_;
  std::array<std::size_t, 3> bytes_{};
  std::size_t alignment_ = 1;
};

}  // namespace kiln::layout

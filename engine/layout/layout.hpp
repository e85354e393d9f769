#pragma once

#include <kiln/space.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/layout/shape.hpp"

// Offsets follow from a Shape and the space of each of its parts. Cached code depends on the rule, so changing it takes
// a new launch ABI version: members keep their order and C's padding, and what lies directly in a space is sorted by
// alignment, largest first.
namespace kiln::layout {

/// Kept in the cache: add to the end only.
enum class Reason : std::uint8_t { fits, asked, crowded, bank_full, divergent, light, heavy, writable_globals };

/// Where one part goes, and why.
struct Assignment {
  Space space = Space::param;
  Reason reason = Reason::fits;

  friend bool operator==(const Assignment&, const Assignment&) = default;
};

enum class ArrayForm : std::uint8_t {
  stored,  ///< The elements, in place.
  folded,  ///< No bytes: the elements are in the code, or have no bytes themselves.
  far,     ///< A pointer to the elements, in global memory.
  view,    ///< That, and a count.
};

/// The layout of one node of a Shape.
struct Slot {
  const Shape* shape = nullptr;
  std::size_t bytes = 0;  ///< In one piece. 0 if all of it is folded.
  std::size_t alignment = 1;
  /// In its parent; or in its space, if the parent is split.
  std::size_t offset = 0;
  Space space = Space::param;
  /// Its members lie in several spaces, so its mirror holds references to them. The root always is.
  bool split = false;
  ArrayForm form = ArrayForm::stored;
  std::vector<Slot> children;

  /// Between an array's elements. C++ gives an empty type a byte.
  [[nodiscard]] std::size_t stride() const { return children.front().bytes == 0 ? 1 : children.front().bytes; }
  [[nodiscard]] bool points_to_global() const { return form == ArrayForm::far || form == ArrayForm::view; }
};

/// What is placed as a whole: a scalar, a pointer, a span or an array, outside any array.
struct Part {
  Slot* slot = nullptr;
  std::string path;
  std::optional<Space> asked;
  Assignment assignment;

  /// Whether a kernel can index it where it lies.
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

  /// One assignment for each of `parts()`.
  void assign(std::span<const Assignment> assignments);
  [[nodiscard]] std::vector<Assignment> assignments() const;

  [[nodiscard]] const Slot& root() const { return root_; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// Without what far arrays and views point to, which follows the rest in global memory.
  [[nodiscard]] std::size_t bytes(Space space) const { return bytes_[static_cast<std::size_t>(space)]; }
  /// All of parameter space, with the engine's share and the padding.
  [[nodiscard]] std::size_t total_param_bytes() const;

 private:
  Slot root_;
  std::vector<Part> parts_;
  std::array<std::size_t, 3> bytes_{};
};

}  // namespace kiln::layout

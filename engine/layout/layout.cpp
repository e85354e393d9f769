#include "engine/layout/layout.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <functional>

#include "engine/backends/limits.hpp"
#include "engine/support/arithmetic.hpp"
#include "engine/support/text.hpp"

namespace kiln::layout {
namespace {

using Kind = Shape::Kind;

constexpr std::size_t pointer_bytes = 8;
/// An array that several shared_ptrs reach is stored once from this size. Below it, copies cost less than a pointer.
constexpr std::size_t min_aliased_bytes = 256;
/// A vector whose elements are wholly folded becomes a constant array, which is slow to compile past this length.
constexpr std::size_t max_empty_elements = 1024;

struct Context {
  std::optional<Space> asked;
  bool in_array = false;
};

[[nodiscard]] Slot measure(const Shape& shape, Context context);

void measure_array(Slot& slot, Context context) {
  const Shape& shape = *slot.shape;
  const Slot& element = slot.children.emplace_back(measure(shape.children.front(), {context.asked, true}));
  const std::size_t length = shape.length.value_or(0);
  if (length > 2 * detail::max_closure_bytes / slot.stride()) throw Error("the closure is larger than 1 GB");
  const std::size_t bytes = length * slot.stride();
  const bool stays_in_place = context.asked && context.asked != Space::global;
  if (!shape.length) {
    slot.form = ArrayForm::dynamic;
  } else if (shape.constant || length == 0 || (element.bytes == 0 && length <= max_empty_elements)) {
    slot.form = ArrayForm::folded;
  } else if ((context.in_array && shape.place == Space::global) ||
             (shape.aliased && bytes >= min_aliased_bytes && !stays_in_place)) {
    slot.form = ArrayForm::indirect;
  }
  if (slot.form == ArrayForm::stored) {
    slot.bytes = bytes;
    slot.alignment = element.alignment;
  } else if (slot.points_to_global()) {
    slot.bytes = slot.form == ArrayForm::dynamic ? 2 * pointer_bytes : pointer_bytes;
    slot.alignment = pointer_bytes;
  }
}

void pack_members(Slot& slot) {
  std::size_t end = 0;
  for (Slot& member : slot.children) {
    if (member.bytes == 0) continue;
    member.offset = round_up(end, member.alignment);
    end = member.offset + member.bytes;
    slot.alignment = std::max(slot.alignment, member.alignment);
  }
  slot.bytes = round_up(end, slot.alignment);
}

Slot measure(const Shape& shape, Context context) {
  if (shape.place) context.asked = shape.place;
  Slot slot{.shape = &shape, .children = {}};
  if (shape.kind == Kind::array) {
    measure_array(slot, context);
  } else if (shape.kind == Kind::pointer || shape.kind == Kind::span) {
    slot.bytes = shape.kind == Kind::span ? 2 * pointer_bytes : pointer_bytes;
    slot.alignment = pointer_bytes;
  } else if (shape.kind == Kind::scalar && !shape.constant) {
    slot.bytes = size_of(shape.type);
    slot.alignment = alignment_of(shape.type);
    if (slot.alignment > detail::max_value_alignment) {
      throw Error(concat("a value in the closure is aligned to ", slot.alignment, " bytes, and the limit is ",
                         detail::max_value_alignment));
    }
  } else {
    for (const Shape& child : shape.children) slot.children.push_back(measure(child, context));
    pack_members(slot);
  }
  return slot;
}

[[nodiscard]] bool is_part(const Slot& slot) { return slot.shape->kind == Kind::array || slot.children.empty(); }

/// Returns how many references the slot would add to a split parent. A wide object isn't split, so it adds only one.
std::size_t collect_parts(Slot& slot, const std::string& path, std::optional<Space> asked, std::vector<Part>& parts) {
  if (slot.bytes == 0) return 0;
  if (slot.shape->place) asked = slot.shape->place;
  if (is_part(slot)) {
    parts.push_back({&slot, path, asked, {}});
    return 1;
  }
  const std::size_t first = parts.size();
  std::size_t references = 0;
  for (std::size_t i = 0; i < slot.children.size(); ++i) {
    references += collect_parts(slot.children[i], slot.shape->child_path(path, i), asked, parts);
  }
  if (references <= max_cheap_references || slot.shape->kind == Kind::arguments) return 1 + references;
  for (Part& part : std::span(parts).subspan(first)) part.wide_object = &slot;
  return 1;
}

/// Marks the objects that are split, and gathers their unsplit members: the pieces that lie directly in a space.
void find_pieces(Slot& slot, std::vector<Slot*>& pieces) {
  if (is_part(slot)) return;
  std::optional<Space> space;
  slot.split = slot.shape->kind == Kind::arguments;
  for (Slot& member : slot.children) {
    if (member.bytes == 0) continue;
    find_pieces(member, pieces);
    slot.split |= member.split || (space && space != member.space);
    space = member.space;
  }
  slot.space = space.value_or(Space::param);
  if (!slot.split) return pack_members(slot);
  for (Slot& member : slot.children) {
    if (member.bytes != 0 && !member.split) pieces.push_back(&member);
  }
}

}  // namespace

Layout::Layout(const Shape& shape) : root_(measure(shape, {})) {
  // Placement allows each part this much padding. Over-aligned pieces come first in a space, so they need none.
  root_.alignment = std::min(root_.alignment, backend::space_alignment);
  collect_parts(root_, "", std::nullopt, parts_);
  assign(assignments());
}

void Layout::assign(std::span<const Assignment> assignments) {
  if (assignments.size() != parts_.size()) throw Error("the cache entry's layout doesn't match this closure");
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].assignment = assignments[i];
    parts_[i].slot->space = assignments[i].space;
  }
  std::vector<Slot*> pieces;
  root_.split = true;
  find_pieces(root_, pieces);
  std::ranges::stable_sort(pieces, std::greater(), &Slot::alignment);
  bytes_ = {};
  alignment_ = backend::space_alignment;
  for (Slot* piece : pieces) {
    std::size_t& end = bytes_[static_cast<std::size_t>(piece->space)];
    piece->offset = end;
    end += piece->bytes;
    if (piece->space != Space::global) alignment_ = std::max(alignment_, piece->alignment);
  }
}

std::vector<Assignment> Layout::assignments() const {
  std::vector<Assignment> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) all.push_back(part.assignment);
  return all;
}

std::size_t Layout::total_param_bytes() const {
  return round_up(backend::engine_param_bytes, alignment_) +
         round_up(std::max<std::size_t>(bytes(Space::param), 1), alignment_);
}

}  // namespace kiln::layout

#include "engine/explain/shape_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "cache/hex.hpp"
#include "engine/support/floating_point.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

using layout::Shape;

template <std::floating_point Real>
[[nodiscard]] std::string real_text(std::string_view bytes) {
  const DefaultFloatingPoint floating_point;
  Real value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return text.ends_with("nan") ? concat(text, " (bytes ", cache::to_hex(bytes), ")") : text;
}

[[nodiscard]] std::string integer_text(const layout::LeafType& type, std::string_view bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const std::size_t spare = 64 - 8 * bytes.size();
  if (type.enumeration) {
    for (const auto& [name, value] : type.enumeration->enumerators) {
      if (value << spare == bits << spare) return name;
    }
  }
  const std::string_view spelling = spelling_of(type.scalar);
  if (spelling == "bool") return bits != 0 ? "true" : "false";
  if (spelling.starts_with("unsigned") || spelling.starts_with("char")) return concat(bits);
  return concat(static_cast<std::int64_t>(bits << spare) >> spare);
}

[[nodiscard]] bool is_folded_scalar(const Shape& shape) { return shape.kind == Shape::Kind::scalar && shape.constant; }

/// "{nx = 40, ny = 30}" for an object of a few folded scalars and nothing else. Otherwise empty.
[[nodiscard]] std::string folded_object_text(const Shape& shape) {
  constexpr std::size_t most_members = 8;
  if (shape.kind != Shape::Kind::object || shape.children.size() > most_members ||
      !std::ranges::all_of(shape.children, is_folded_scalar))
    return "";
  const auto text = [](const Shape& each) {
    return concat(each.member, " = ", scalar_text(each.type, *each.constant));
  };
  return concat('{', join(shape.children, ", ", text), '}');
}

void collect_folds(const Shape& shape, const std::string& path, std::vector<Plan::Fold>& folds) {
  if (std::string whole = folded_object_text(shape); !whole.empty()) return folds.push_back({path, std::move(whole)});
  if (is_folded_scalar(shape)) folds.push_back({path, scalar_text(shape.type, *shape.constant)});
  if (shape.kind == Shape::Kind::optional && shape.children.size() == 1) folds.push_back({path, "empty"});
  if (shape.length && shape.constant) return folds.push_back({path, concat("a table of ", with_commas(*shape.length))});
  if (shape.length && !shape.length_is_typed)
    folds.push_back({layout::step_into(path, ".size()"), concat(*shape.length)});
  for (std::size_t i = 0; i < shape.children.size(); ++i) {
    if (!shape.is_selector(i)) collect_folds(shape.children[i], shape.child_path(path, i), folds);
  }
}

}  // namespace

std::string scalar_text(const layout::LeafType& type, std::string_view bytes) {
  if (is_integer(type.scalar)) return integer_text(type, bytes);
  if (type.scalar == layout::Scalar::nullptr_) return "nullptr";
  const std::size_t part = layout::alignment_of(type);
  if (!type.structs.empty()) return "the bytes " + cache::to_hex(bytes);
  const auto real = part == sizeof(float) ? real_text<float> : real_text<double>;
  if (part == bytes.size()) return real(bytes);
  return concat('(', real(bytes.substr(0, part)), ", ", real(bytes.substr(part)), ')');
}

std::vector<Plan::Fold> folds_of(const Shape& root) {
  std::vector<Plan::Fold> folds;
  collect_folds(root, "", folds);
  return folds;
}

}  // namespace kiln::explain

#include "engine/explain/shape_comparison.hpp"

#include <algorithm>

#include "engine/explain/shape_text.hpp"
#include "engine/layout/shape_codec.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

using layout::Shape;

/// The node's own fields, as keys see them.
[[nodiscard]] std::string own_bytes(Shape shape) {
  shape.children.clear();
  return layout::encode(shape);
}

class ShapeComparison {
 public:
  void compare(const Shape& here, const Shape& there, const std::string& path) {
    const std::string name = path.empty() ? "the closure" : path;
    if (differ(name, type_text(here), type_text(there))) return;
    const std::size_t before = found_.size();
    const auto length = [](const Shape& shape) { return shape.length ? concat(*shape.length) : "a run-time value"; };
    if (!differ("the length of " + name, length(here), length(there))) compare_constants(here, there, name);
    const auto space = [](const Shape& shape) { return shape.place ? concat(to_string(*shape.place)) : "any"; };
    differ("the space asked for " + name, space(here), space(there));
    differ("the name of the type of " + name, in_quotes(here.type_name), in_quotes(there.type_name));
    if (here.methods != there.methods) found_.push_back(name + " has other methods");
    if (here.preambles != there.preambles) found_.push_back(name + " has another preamble");
    for (std::size_t i = 0; i < std::min(here.children.size(), there.children.size()); ++i)
      compare(here.children[i], there.children[i], here.child_path(path, i));
    if (found_.size() == before && own_bytes(here) != own_bytes(there))
      found_.push_back(name + " has a type that is defined differently");
  }

  [[nodiscard]] std::vector<std::string> take() { return std::move(found_); }

 private:
  bool differ(std::string_view what, std::string_view here, std::string_view there) {
    if (here != there) found_.push_back(contrast(what, here, there));
    return here != there;
  }

  void compare_constants(const Shape& here, const Shape& there, std::string name) {
    if (here.constant == there.constant) return;
    const bool table = here.kind == Shape::Kind::array;
    std::size_t at = 0;
    const auto type_of = [&](const Shape& shape) -> const auto& { return (table ? shape.children[0] : shape).type; };
    if (type_of(here) != type_of(there)) return;
    const std::size_t size = layout::size_of(type_of(here));
    if (table && here.constant && there.constant) {
      at =
          static_cast<std::size_t>(std::ranges::mismatch(*here.constant, *there.constant).in1 - here.constant->begin());
      at -= at % size;
      name = layout::step_into(name, concat('[', at / size, ']'));
    }
    const auto value = [&](const Shape& shape) -> std::string {
      if (!shape.constant) return "a run-time value";
      if (table && !(here.constant && there.constant)) return "folded";
      return scalar_text(type_of(shape), std::string_view(*shape.constant).substr(at, size));
    };
    differ(name, value(here), value(there));
  }

  std::vector<std::string> found_;
};

void collect_lacking(const Shape& here, const Shape& there, const std::string& path, compile::Demotions& lacking) {
  using What = layout::Specialization::What;
  if (here.length && !there.length) {
    lacking.push_back({path, What::length});
  } else if (here.constant && !there.constant) {
    lacking.push_back({path, What::value});
  }
  for (std::size_t i = 0; i < std::min(here.children.size(), there.children.size()); ++i)
    collect_lacking(here.children[i], there.children[i], here.child_path(path, i), lacking);
}

}  // namespace

std::string contrast(std::string_view what, std::string_view here, std::string_view there) {
  return concat(what, " is ", here, " here, and ", there, " there");
}

std::vector<std::string> shape_differences(const Shape& here, const Shape& there) {
  ShapeComparison comparison;
  comparison.compare(here, there, "");
  return comparison.take();
}

compile::Demotions lacking_folds(const Shape& here, const Shape& there) {
  compile::Demotions lacking;
  collect_lacking(here, there, "", lacking);
  return lacking;
}

}  // namespace kiln::explain

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "engine/backend/compiler.hpp"
#include "engine/build/kernel_source.hpp"
#include "engine/closure/shape.hpp"

// Cache keys hash a recipe's bytes, so they never change; a new field goes at the end, and is left out at its default.
//
//   recipe = entry:text source:text count (name:text value:text)* count option:text* fast_math fma weight
//            param_limit rank max_threads min_blocks shape:text [arena reductions [aids origin*]]
//   origin = text:text file:text line      ; for each node of the shape that has methods, parents first
namespace kiln::build {

/// What code has for finding faults and costs. Kept in keys: add to the end only.
enum class Aids : std::uint8_t {
  none,
  lines,  ///< Line information.
  debug,  ///< That, and checks.
};

/// What sets one variant of a kernel apart from the others. It holds nothing of a target.
struct VariantSpec {
  closure::Shape shape;
  backend::LaunchForm form;
  std::size_t param_limit = 0;  ///< 0: the target's own.
  Aids aids = Aids::none;

  [[nodiscard]] bool has_lines() const { return aids != Aids::none; }
};

struct DecodedRecipe {
  KernelText text;
  VariantSpec spec;
};

[[nodiscard]] std::string encode_recipe(const KernelText& text, const VariantSpec& spec);
/// Throws Error unless `encode_recipe` could have given the bytes.
[[nodiscard]] DecodedRecipe decode_recipe(std::string_view bytes);

/// All that a variant is built from, on any target. Both arguments must outlive it.
class Recipe {
 public:
  /// Reads the headers that the shape's preambles include.
  Recipe(const KernelSource& kernel, const VariantSpec& spec);

  [[nodiscard]] const KernelSource& kernel() const { return kernel_; }
  [[nodiscard]] const VariantSpec& spec() const { return spec_; }
  [[nodiscard]] const source::HeaderSet& headers() const { return headers_; }
  [[nodiscard]] const std::string& resolved_preamble(const std::string& preamble) const {
    return preambles_.at(preamble);
  }

 private:
  void resolve_preambles(const closure::Shape& shape);

  const KernelSource& kernel_;
  const VariantSpec& spec_;
  source::HeaderSet headers_;
  std::map<std::string, std::string> preambles_;
};

}  // namespace kiln::build

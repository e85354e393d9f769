#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"
#include "engine/layout/shape.hpp"
#include "engine/source/kernel_source.hpp"

// Cache keys hash a recipe's bytes, so they never change; a new field goes at the end, and is left out at its default.
//
//   recipe = entry:text source:text count (name:text value:text)* count option:text* fast_math fma weight
//            param_limit rank max_threads min_blocks shape:text [arena reductions [aids origin*]]
//   origin = text:text file:text line      ; for each node of the shape that has methods, parents first
namespace kiln::codegen {

/// What code has for finding faults and costs. Kept in keys: add to the end only.
enum class DebugLevel : std::uint8_t {
  none,
  lines,  ///< Line information.
  debug,  ///< That, and checks.
};

/// What sets one variant of a kernel apart from the others. It holds nothing of a target.
struct VariantSpec {
  layout::Shape shape;
  backend::LaunchForm form;
  std::size_t param_limit = 0;  ///< 0: the target's own.
  DebugLevel debug_level = DebugLevel::none;

  [[nodiscard]] bool has_lines() const { return debug_level != DebugLevel::none; }
};

struct DecodedRequest {
  source::KernelText text;
  VariantSpec spec;
};

[[nodiscard]] std::string encode_request(const source::KernelText& text, const VariantSpec& spec);
/// Throws Error unless `encode_recipe` could have given the bytes.
[[nodiscard]] DecodedRequest decode_request(std::string_view bytes);

/// All that a variant is built from, on any target. Both arguments must outlive it.
class CompileRequest {
 public:
  /// Reads the headers that the shape's preambles include.
  CompileRequest(const source::KernelSource& kernel, const VariantSpec& spec);

  [[nodiscard]] const source::KernelSource& kernel() const { return kernel_; }
  [[nodiscard]] const VariantSpec& spec() const { return spec_; }
  [[nodiscard]] const source::HeaderSet& headers() const { return headers_; }
  [[nodiscard]] const std::string& resolved_preamble(const std::string& preamble) const {
    return preambles_.at(preamble);
  }

 private:
  void resolve_preambles(const layout::Shape& shape);

  const source::KernelSource& kernel_;
  const VariantSpec& spec_;
  source::HeaderSet headers_;
  std::map<std::string, std::string> preambles_;
};

}  // namespace kiln::codegen

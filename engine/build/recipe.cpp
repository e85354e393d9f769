#include "engine/build/recipe.hpp"

#include <kiln/range.hpp>

#include "engine/closure/shape_codec.hpp"
#include "engine/source/text_file.hpp"
#include "engine/support/bytes.hpp"

namespace kiln::build {
namespace {

void write_origins(ByteWriter& out, const closure::Shape& shape) {
  if (!shape.methods.empty()) {
    out.text(shape.origin.text);
    out.text(shape.origin.file);
    out.number(shape.origin.line);
  }
  for (const closure::Shape& child : shape.children) write_origins(out, child);
}

void read_origins(ByteReader& in, closure::Shape& shape) {
  if (!shape.methods.empty()) shape.origin = {std::string(in.text()), std::string(in.text()), in.number<int>()};
  for (closure::Shape& child : shape.children) read_origins(in, child);
}

}  // namespace

std::string encode_recipe(const KernelText& text, const VariantSpec& spec) {
  ByteWriter out;
  out.text(text.entry);
  out.text(text.source);
  out.number(text.defines.size());
  for (const Define& define : text.defines) {
    out.text(define.name);
    out.text(define.value);
  }
  out.number(text.options.size());
  for (const std::string& option : text.options) out.text(option);
  out.number(text.fast_math);
  out.number(text.fma);
  out.number(text.weight);
  out.number(spec.param_limit);
  out.number(spec.form.rank);
  out.number(spec.form.max_threads);
  out.number(spec.form.min_blocks);
  out.text(closure::encode(spec.shape));
  if (spec.form.arena || spec.form.reductions != 0 || spec.has_lines()) {
    out.number(spec.form.arena);
    out.number(spec.form.reductions);
  }
  if (spec.has_lines()) {
    out.number(spec.aids);
    write_origins(out, spec.shape);
  }
  return out.take();
}

DecodedRecipe decode_recipe(std::string_view bytes) {
  ByteReader in(bytes);
  DecodedRecipe recipe;
  auto& [text, spec] = recipe;
  text.entry = in.text();
  text.source = in.text();
  for (std::size_t count = in.count(); count > 0; --count) {
    const std::string_view name = in.text();
    text.defines.emplace_back(std::string(name), std::string(in.text()));
  }
  for (std::size_t count = in.count(); count > 0; --count) text.options.emplace_back(in.text());
  text.fast_math = in.number<bool>();
  text.fma = in.number<bool>();
  text.weight = in.number(Weight::heavy);
  spec.param_limit = in.number<std::size_t>();
  spec.form = {in.number(Range::max_rank), in.number<int>(), in.number<int>()};
  spec.shape = closure::decode_shape(in.text());
  if (!in.at_end()) {
    spec.form.arena = in.number<bool>();
    spec.form.reductions = in.number();
    ByteReader::require(spec.form.reductions == 0 ? spec.form.arena || !in.at_end() : spec.form.rank != 0);
    for (std::uint64_t rest = spec.form.reductions; rest != 0; rest >>= 8U)
      ByteReader::require((rest & 0xFFU) >= 0x08 && (rest & 0xFFU) < 0x20);
  }
  if (!in.at_end()) {
    spec.aids = in.number(Aids::debug);
    ByteReader::require(spec.has_lines());
    read_origins(in, spec.shape);
  }
  ByteReader::require(in.at_end());
  return recipe;
}

Recipe::Recipe(const KernelSource& kernel, const VariantSpec& spec)
    : kernel_(kernel), spec_(spec), headers_(kernel.headers()) {
  resolve_preambles(spec.shape);
}

void Recipe::resolve_preambles(const closure::Shape& shape) {
  for (const closure::Shape& child : shape.children) resolve_preambles(child);
  for (const std::string& preamble : shape.preambles) {
    if (!preambles_.contains(preamble))
      preambles_[preamble] = headers_.resolve(source::normalize(preamble, "a preamble"));
  }
}

}  // namespace kiln::build

#include "engine/runtime/plan.hpp"

#include <algorithm>
#include <array>
#include <ostream>

#include "engine/build/compilers.hpp"
#include "engine/build/module_source.hpp"
#include "engine/closure/packer.hpp"
#include "engine/closure/placement.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

[[nodiscard]] std::vector<Plan::Part> parts_of(const closure::Layout& layout, const closure::PackProgram& program) {
  std::vector<Plan::Part> parts;
  for (std::size_t i = 0; i < layout.parts().size(); ++i) {
    const closure::Part& part = layout.parts()[i];
    if (program.pointed_bytes[i] != 0) {
      const bool shared = part.slot->form == closure::ArrayForm::far;
      parts.push_back({part.path, program.pointed_bytes[i], Space::global,
                       shared            ? "shared, so stored once"
                       : part.is_table() ? "ragged, shared or by_ref members of its elements"
                                         : "its length is a run-time value"});
    }
    const std::string_view reason =
        part.slot->points_to_global() ? "the pointer to it" : closure::explain(part.assignment.reason);
    parts.push_back({part.path, part.slot->bytes, part.assignment.space, std::string(reason)});
  }
  return parts;
}

[[nodiscard]] std::vector<Plan::ScratchArray> scratch_of(const closure::PrivateArrays& arrays, bool blocks_share) {
  using closure::Home;
  std::vector<Plan::ScratchArray> scratch;
  for (const closure::PrivateArrays::Array& array : arrays.all()) {
    if (array.home == Home::slices) continue;
    const bool per_block = array.home == Home::block;
    const Plan::Storage storage = array.home == Home::registers ? Plan::Storage::registers
                                  : per_block && blocks_share   ? Plan::Storage::shared
                                                                : Plan::Storage::global;
    scratch.push_back({array.path, array.bytes, storage, per_block});
  }
  return scratch;
}

[[nodiscard]] std::string padded(std::string_view text, std::size_t width, bool right = false) {
  const std::string space(width - std::min(width, text.size()), ' ');
  return right ? concat(space, text) : concat(text, space);
}

}  // namespace

Plan runtime::make_plan(detail::KernelState& kernel, std::string_view target, const Range& range,
                        std::uint64_t reductions, detail::Arguments arguments) {
  const std::shared_ptr<const backend::Compiler> compiler = build::compiler_for(target);
  closure::WalkBuffer walk;
  walk.walk(arguments);
  closure::ValueTree values(walk.words());
  const std::shared_ptr<Variant> variant =
      kernel.variant_for(values, form_of(range, reductions), *compiler, std::nullopt);
  const closure::Layout& layout = variant->layout();
  const closure::PackProgram program = closure::build_pack_program(values, layout, 0);
  program.private_arrays.check(walk.words().data(), range);
  const bool blocks_share =
      compiler->has_shared_memory() &&
      backend::fits_shared_memory(program.private_arrays.scratch_bytes().block, variant->image().shared_bytes, range);
  const build::Recipe recipe(kernel.source(), variant->spec());
  return {.target = std::string(target),
          .param_bytes = layout.total_param_bytes() + variant->entry().extra_param_bytes(),
          .constant_bytes = program.of(Space::constant).bytes,
          .global_bytes = program.of(Space::global).bytes,
          .local_bytes = variant->image().local_bytes,
          .shared_bytes = variant->image().shared_bytes,
          .registers = variant->image().registers,
          .parts = parts_of(layout, program),
          .scratch = scratch_of(program.private_arrays, blocks_share),
          .source = build::variant_source(
              recipe, *compiler, closure::generate_mirrors(layout, kernel.source().text().entry), variant->entry())};
}

std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  constexpr std::size_t bytes_width = 13;
  constexpr std::size_t space_width = 10;
  std::size_t width = 6;
  for (const Plan::Part& part : plan.parts) width = std::max(width, part.path.size());
  const auto row = [&](std::string_view path, std::string_view bytes, std::string_view space, std::string_view reason) {
    out << concat(padded(path, width), padded(bytes, bytes_width, true), "  ", padded(space, space_width), reason,
                  '\n');
  };
  row("member", "bytes", "space", "why");
  for (const Plan::Part& part : plan.parts) row(part.path, with_commas(part.bytes), to_string(part.space), part.reason);
  for (const Plan::ScratchArray& array : plan.scratch) {
    constexpr std::array<std::string_view, 3> storages{"registers", "shared", "global"};
    row(array.path, with_commas(array.bytes), storages.at(static_cast<std::size_t>(array.storage)),
        array.per_block ? "scratch, for each block" : "scratch, for each thread");
  }
  return out << concat("on ", plan.target, ": ", with_commas(plan.param_bytes), " bytes of parameters, ",
                       with_commas(plan.constant_bytes), " constant, ", with_commas(plan.global_bytes), " global; ",
                       plan.registers, " registers, ", with_commas(plan.local_bytes), " bytes of stack, ",
                       with_commas(plan.shared_bytes), " of shared memory\n");
}

}  // namespace kiln

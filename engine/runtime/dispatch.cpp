#include "engine/runtime/dispatch.hpp"

#include <limits>

#include "engine/support/text.hpp"

namespace kiln::runtime {
namespace {

[[nodiscard]] const arguments::Value* find_leaf(const arguments::Value& value, const Word* body) {
  if (value.body == body) return &value;
  for (const arguments::Value* child = value.first; child != nullptr; child = child->next) {
    if (const arguments::Value* found = find_leaf(*child, body)) return found;
  }
  return nullptr;
}

}  // namespace

Dispatch::Dispatch(detail::KernelState& kernel, Hardware hardware, const backend::LaunchForm& form,
                   arguments::ValueTree& values)
    : hardware_(std::move(hardware)),
      form_(form),
      variant_(kernel.variant_for(values, form, *hardware_.backend->compiler(), hardware_.backend->param_limit())),
      uses_workspace_(variant_->entry().uses_workspace()),
      debugs_(variant_->entry().debug),
      program_(layout::build_pack_program(values, variant_->layout(), hardware_.domain)),
      params_(variant_->layout().total_param_bytes() - backend::engine_param_bytes),
      checked_(program_.foreign.size()),
      variables_(kernel.variables()) {
  program_.of(Space::param).write_literals(params_.data());
}

void Dispatch::check_address(std::size_t nth, const Word* words, backend::Queue& queue) {
  const layout::ForeignAddress& foreign = program_.foreign[nth];
  const Word* at = foreign.in(words);
  const auto* pointer = reinterpret_cast<const void*>(at[0]);
  const Word count = foreign.is_span() ? at[1] : 1;
  const AddressAndCount value{at[0], count};
  if (count == 0 || value == checked_[nth][0] || value == checked_[nth][1]) return;

  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, foreign.element_bytes, &bytes)) bytes = std::numeric_limits<std::size_t>::max();
  // A null pointer is a value that a kernel can test. A null span with elements is a mistake.
  auto why = pointer == nullptr && bytes != 0 ? concat("it is null, and has ", with_commas(count), " elements")
                                              : hardware_.check_use(pointer, bytes, foreign.domain, queue);
  if (!why && debugs_) why = hardware_.backend->why_unmapped(pointer, bytes);
  if (!why && !debugs_) checked_[nth] = {value, checked_[nth][0]};
  if (!why) return;
  const arguments::ValueTree values({words, program_.signature.size()});
  throw Error(concat(find_leaf(values.root(), at)->path(), " points to memory that ", hardware_.backend->name(),
                     " can't reach: ", *why,
                     ". Pass a Buffer of this device, or pass host data as a std::vector or a std::span"));
}

void Dispatch::launch_with_workspace(const DeviceCopy& copy, backend::Queue& queue, const Range& range,
                                     backend::Workspace& workspace, std::span<void* const> results) const {
  const std::lock_guard lock(workspace.mutex);
  copy.module().launch_with({*hardware_.backend, workspace, program_.private_arrays.scratch_bytes(), results}, queue,
                            range, params_.data(), copy.global());
}

void Dispatch::launch_and_wait(const DeviceCopy& copy, backend::Queue& queue, const Range& range,
                               backend::Workspace& workspace, std::span<void* const> results) const {
  const bool waits = !queue.capturing();
  try {
    if (waits) queue.synchronize();
  } catch (const backend::KernelFault&) {
    throw;
  } catch (const Error& error) {
    throw Error(concat("it wasn't launched, since work before it has failed: ", error.what()));
  }
  if (uses_workspace_) {
    launch_with_workspace(copy, queue, range, workspace, results);
  } else {
    copy.module().launch(queue, range, params_.data(), copy.global());
  }
  if (waits) queue.synchronize();
}

void Dispatch::pack_params(const Word* words, const DeviceCopy& copy) {
  const layout::SpaceProgram& program = program_.of(Space::param);
  std::byte* params = params_.data();
  for (const auto& item : program.copies) {
    layout::copy_small(params + item.to, reinterpret_cast<const std::byte*>(words) + item.from, item.bytes);
  }
  for (const auto& table : program.tables)
    std::memcpy(params + table.to, table.snapshot(words).bytes.data(), table.bytes);
  if (!program.pointers.empty()) program.write_pointers(params, copy.global());
}

}  // namespace kiln::runtime

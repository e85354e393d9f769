#include "engine/runtime/dispatch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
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

/// A bare pointer, which has no `bytes`, may be null or the end of a range.
[[nodiscard]] bool is_mapped(Word address, std::size_t bytes) {
  if (bytes == 0) return address == 0 || is_mapped(address, 1) || is_mapped(address - 1, 1);
  const Word lead = address % static_cast<Word>(::sysconf(_SC_PAGESIZE));
  // It writes nothing back on Linux, and only reports a hole.
  return bytes <= std::numeric_limits<std::size_t>::max() / 2 &&
         (::msync(reinterpret_cast<void*>(address - lead), lead + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}

}  // namespace

Dispatch::Dispatch(detail::KernelState& kernel, Hardware hardware, const backend::LaunchForm& form,
                   arguments::ValueTree& values)
    : hardware_(std::move(hardware)),
      variant_(kernel.variant_for(values, form, *hardware_.backend->compiler(), hardware_.backend->param_limit())),
      uses_workspace_(variant_->entry().uses_workspace()),
      debugs_(variant_->entry().debug),
      plain_(!uses_workspace_ && !debugs_),
      asks_system_(debugs_ && hardware_.backend->is_host() && !kernel.services().dry_run) {
  static std::atomic<std::uint64_t> last_serial = 0;
  packing_ = {layout::build_pack_program(values, variant_->layout(), hardware_.domain), ++last_serial};
  params_.resize(variant_->layout().total_param_bytes() - backend::engine_param_bytes);
  packing_.program.of(Space::param).write_literals(params_.data());
  checked_.resize(packing_.program.foreign.size());
}

void Dispatch::check_foreign_addresses(const Word* words) {
  for (std::size_t i = 0; i < checked_.size(); ++i) {
    const layout::ForeignAddress& foreign = packing_.program.foreign[i];
    const Word* at = foreign.in(words);
    const Extent extent{at[0], foreign.element_bytes == 0 ? 1 : at[1]};
    if (extent == checked_[i][0] || extent == checked_[i][1] || extent.count == 0) continue;

    std::size_t bytes = 0;
    if (__builtin_mul_overflow(extent.count, foreign.element_bytes, &bytes))
      bytes = std::numeric_limits<std::size_t>::max();
    // A null pointer is a value that a kernel can test. A null span with elements is a mistake.
    auto why = extent.address == 0 && bytes != 0
                   ? concat("it is null, and has ", with_commas(extent.count), " elements")
                   : hardware_.why_unreachable(reinterpret_cast<const void*>(extent.address), bytes, foreign.domain);
    if (!why && asks_system_ && !is_mapped(extent.address, bytes)) why = "it isn't all mapped in this process";
    if (why) {
      const arguments::ValueTree values({words, word_count()});
      throw Error(concat(find_leaf(values.root(), at)->path(), " points to memory that ", hardware_.backend->name(),
                         " can't reach: ", *why,
                         ". Pass a Buffer of this device, or pass host data as a std::vector or a std::span"));
    }
    if (!debugs_) checked_[i] = {extent, checked_[i][0]};
  }
}

void Dispatch::launch_with_workspace(const DeviceCopy& resident, backend::Queue& queue, const Range& range,
                                     backend::Workspace& workspace, std::span<void* const> results) const {
  const std::lock_guard lock(workspace.mutex);
  resident.module().launch_with(
      {*hardware_.backend, workspace, packing_.program.private_arrays.scratch_bytes(), results}, queue, range,
      params_.data(), resident.global());
}

void Dispatch::launch_and_wait(const DeviceCopy& resident, backend::Queue& queue, const Range& range,
                               backend::Workspace& workspace, std::span<void* const> results) const {
  backend::Module& module = resident.module();
  const bool waits = !queue.capturing();
  try {
    if (waits) module.wait_for(queue);
  } catch (const backend::KernelFault&) {
    throw;
  } catch (const Error& error) {
    throw Error(concat("it wasn't launched, since work before it has failed: ", error.what()));
  }
  if (uses_workspace_) {
    launch_with_workspace(resident, queue, range, workspace, results);
  } else {
    module.launch(queue, range, params_.data(), resident.global());
  }
  if (waits) module.wait_for(queue);
}

void Dispatch::pack_params(const Word* words, const DeviceCopy& resident) {
  const layout::SpaceProgram& program = packing_.program.of(Space::param);
  std::byte* params = params_.data();
  for (const auto& copy : program.copies) {
    layout::copy_small(params + copy.to, reinterpret_cast<const std::byte*>(words) + copy.from, copy.bytes);
  }
  for (const auto& table : program.tables)
    std::memcpy(params + table.to, table.snapshot(words).bytes.data(), table.bytes);
  if (!program.pointers.empty()) program.write_pointers(params, resident.global());
}

}  // namespace kiln::runtime

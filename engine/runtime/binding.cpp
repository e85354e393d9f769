#include "engine/runtime/binding.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <limits>

#include "engine/support/text.hpp"

namespace kiln::runtime {
namespace {

[[nodiscard]] const closure::Value* find_leaf(const closure::Value& value, const Word* body) {
  if (value.body == body) return &value;
  for (const closure::Value* child = value.first; child != nullptr; child = child->next) {
    if (const closure::Value* found = find_leaf(*child, body)) return found;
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

Binding::Binding(detail::KernelState& kernel, Hardware hardware, const backend::LaunchForm& form,
                 closure::ValueTree& values)
    : hardware_(std::move(hardware)),
      variant_(kernel.variant_for(values, form, *hardware_.backend->compiler(), hardware_.backend->param_limit())),
      borrows_(variant_->entry().borrows()),
      debugs_(variant_->entry().debug),
      plain_(!borrows_ && !debugs_),
      asks_system_(debugs_ && hardware_.backend->is_host() && !kernel.services().dry_run) {
  static std::atomic<std::uint64_t> last_serial = 0;
  packing_ = {closure::build_pack_program(values, variant_->layout(), hardware_.domain), ++last_serial};
  params_.resize(variant_->layout().total_param_bytes() - backend::engine_param_bytes);
  packing_.program.of(Space::param).write_literals(params_.data());
  checked_.resize(packing_.program.foreign.size());
}

void Binding::check_foreign_addresses(const Word* words) {
  for (std::size_t i = 0; i < checked_.size(); ++i) {
    const closure::ForeignAddress& foreign = packing_.program.foreign[i];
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
      const closure::ValueTree values({words, word_count()});
      throw Error(concat(find_leaf(values.root(), at)->path(), " points to memory that ", hardware_.backend->name(),
                         " can't reach: ", *why,
                         ". Pass a Buffer of this device, or pass host data as a std::vector or a std::span"));
    }
    if (!debugs_) checked_[i] = {extent, checked_[i][0]};
  }
}

void Binding::launch_borrowing(const Resident& resident, backend::Queue& queue, const Range& range,
                               backend::Workspace& workspace, std::span<void* const> results) const {
  const std::lock_guard lock(workspace.mutex);
  resident.module().launch_with(
      {*hardware_.backend, workspace, packing_.program.private_arrays.scratch_bytes(), results}, queue, range,
      params_.data(), resident.global());
}

void Binding::launch_and_wait(const Resident& resident, backend::Queue& queue, const Range& range,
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
  if (borrows_) {
    launch_borrowing(resident, queue, range, workspace, results);
  } else {
    module.launch(queue, range, params_.data(), resident.global());
  }
  if (waits) module.wait_for(queue);
}

void Binding::pack_params(const Word* words, const Resident& resident) {
  const closure::SpaceProgram& program = packing_.program.of(Space::param);
  std::byte* params = params_.data();
  for (const auto& copy : program.copies) {
    closure::copy_small(params + copy.to, reinterpret_cast<const std::byte*>(words) + copy.from, copy.bytes);
  }
  for (const auto& table : program.tables)
    std::memcpy(params + table.to, table.snapshot(words).bytes.data(), table.bytes);
  if (!program.pointers.empty()) program.write_pointers(params, resident.global());
}

}  // namespace kiln::runtime

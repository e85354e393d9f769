#include "engine/backends/cpu/cpu_module.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

#include "engine/backends/cpu/cpu_queue.hpp"
#include "engine/backends/cpu/invocation.hpp"
#include "engine/backends/cpu/plugin_loader.hpp"
#include "engine/backends/cpu/scheduler.hpp"
#include "engine/backends/cpu/workspace_launch.hpp"
#include "engine/support/process/toolchain_call.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= backend::space_alignment,
              "a vector of bytes must be aligned as a space is");

struct Unload {
  void operator()(LoadedCode* code) const {
    if (ToolchainCall::is_lost_to_fork()) return;
    const ToolchainCall call;
    delete code;
  }
};

struct Linked {
  std::unique_ptr<LoadedCode, Unload> code;
  __kiln_entry_function* entry = nullptr;
  __kiln_entry_function* start = nullptr;
  bool inexact = false;
};

[[nodiscard]] Linked link(const Plugin& plugin, const std::string& object, const std::string& symbol) {
  const ToolchainCall call;
  Linked linked;
  linked.code.reset(plugin.load(object).release());
  linked.entry = reinterpret_cast<__kiln_entry_function*>(linked.code->find(symbol));
  if (linked.entry == nullptr) throw Error(concat("its code has no function ", symbol));
  linked.start = reinterpret_cast<__kiln_entry_function*>(linked.code->find("__kiln_start"));
  linked.inexact = linked.code->find("__kiln_inexact") != nullptr;
  return linked;
}

[[nodiscard]] __kiln_launch launch_of(const Range& range) {
  const Dim3& block = range.control().block;
  if (range.is_grid()) {
    return {{},
            {block.x, block.y, block.z, range.extent(0), range.extent(1), range.extent(2)},
            {block.x, block.y, block.z},
            nullptr};
  }
  return {{range.begin(0), range.begin(1), range.begin(2), range.begin(3)},
          {range.extent(0), range.extent(1), range.extent(2), range.extent(3), 1, 1},
          {std::max<index>(block.x, 1), std::max<index>(block.y, 1), std::max<index>(block.z, 1)},
          nullptr};
}

/// Names an iteration in a message. The wording matches engine/backends/cuda/prelude/cuda_position.hpp.
[[nodiscard]] std::string position_text(const __kiln_launch& launch, int rank, index iteration) {
  std::string text = rank == 0 ? " [thread " : " [iteration ";
  for (int d = 0; d < (rank == 0 ? 6 : rank); ++d) {
    text += concat(d == 0                ? ""
                   : d == 3 && rank == 0 ? " of block "
                                         : ", ",
                   (rank == 0 ? 0 : launch.begin[d]) + iteration % launch.extent[d]);
    iteration /= launch.extent[d];
  }
  return text + ']';
}

[[nodiscard]] std::string fault_text(const HardwareFault& fault) {
  std::array<char, 24> address{};
  std::snprintf(address.data(), address.size(), ", 0x%lx", reinterpret_cast<unsigned long>(fault.address));
  return concat("it met ", fault.what, fault.is_access ? address.data() : "", ". A debugger shows where");
}

class CpuModule final : public backend::Module {
 public:
  CpuModule(const Plugin& plugin, Linked linked, const backend::EntrySpec& spec, std::string kernel)
      : linked_(std::move(linked)),
        scheduler_(plugin, linked_.inexact),
        constant_bank_(spec.constant_bytes),
        param_bytes_(spec.param_bytes),
        rank_(spec.form.rank),
        debug_(spec.debug),
        kernel_(std::move(kernel)) {
    if (linked_.start == nullptr) return;
    Invocation start(linked_.start, launch_of(range(1)), nullptr, nullptr, nullptr);
    scheduler_.run(start, 1);
    if (const auto failure = start.failure()) throw Error(concat("a check failed in an initializer: ", *failure));
  }

  [[nodiscard]] std::byte* constant_bank() const override {
    return constant_bank_.empty() ? nullptr : constant_bank_.data();
  }

  void launch(backend::Queue& queue, const Range& range, const std::byte* params, const std::byte* spill) override {
    invoke(queue, launch_of(range), params, spill,
           [&](Invocation& invocation) { scheduler_.run(invocation, range.size()); });
  }

  void launch_with(const backend::WorkspaceRequest& request, backend::Queue& queue, const Range& range,
                   const std::byte* params, const std::byte* spill) override {
    WorkspaceLaunch workspace(range, request, scheduler_.slots());
    __kiln_launch launch = launch_of(range);
    launch.work = workspace.work();
    invoke(queue, launch, params, spill, [&](Invocation& invocation) {
      scheduler_.run(invocation, invocation.use_units(workspace.units()));
      if (!request.results.empty()) invocation.combine_partial_results();
    });
  }

 private:
  void invoke(backend::Queue& queue, const __kiln_launch& launch, const std::byte* params, const std::byte* spill,
              const std::invocable<Invocation&> auto& run) {
    std::vector<std::byte> realigned;
    if (reinterpret_cast<std::uintptr_t>(params) % backend::space_alignment != 0) {
      realigned.assign(params, params + param_bytes_);
      params = realigned.data();
    }
    Invocation invocation(linked_.entry, launch, params, constant_bank_.data(), spill);
    std::optional<SignalGuard> guard;
    if (debug_) [[unlikely]] {
      guard.emplace();
      invocation.catch_faults();
    }
    run(invocation);
    if (const auto failure = invocation.failure()) {
      report(queue, concat("a check failed: ", *failure,
                           debug_ ? position_text(launch, rank_, invocation.failed_iteration()) : ""));
    } else if (guard && invocation.fault()) {
      report(queue, fault_text(*invocation.fault()));
    }
  }

  void report(backend::Queue& queue, std::string_view message) const {
    dynamic_cast<CpuQueue&>(queue).add_fault(concat("kernel ", in_quotes(kernel_), ": ", message));
  }

  Linked linked_;
  Scheduler scheduler_;
  mutable std::vector<std::byte> constant_bank_;  // Mutable because it stands for device memory.
  std::size_t param_bytes_;
  int rank_;
  bool debug_;
  std::string kernel_;
};

}  // namespace

std::shared_ptr<backend::Module> load_module(const backend::Image& image, const backend::EntrySpec& spec,
                                             const std::string& kernel) {
  const Plugin& plugin = require_plugin();
  try {
    return std::make_shared<CpuModule>(plugin, link(plugin, image.code, spec.symbol), spec, kernel);
  } catch (const std::runtime_error& failure) {
    throw Error(concat("kernel ", kernel, " can't be loaded on cpu: ", failure.what()));
  }
}

}  // namespace kiln::cpu

#include <kiln/engine.hpp>
#include <kiln/error.hpp>

#include <algorithm>
#include <charconv>
#include <map>

#include "engine/backends/cpu/cpu_device.hpp"
#include "engine/backends/cuda/driver/cuda_device.hpp"
#include "engine/backends/dry/dry_device.hpp"
#include "engine/runtime/device_state.hpp"
#include "engine/runtime/kernel_state.hpp"
#include "engine/support/bytes.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln {
namespace {

/// Kernels without a handle are kept, so that `engine.kernel(...)(...)` in a loop compiles once. Up to this many.
constexpr std::size_t max_kernels = 256;
constexpr std::size_t min_param_limit = backend::engine_param_bytes + backend::space_alignment;

[[nodiscard]] cache::Digest identity_of(const source::KernelSource& source, const KernelOptions& options) {
  ByteWriter out;
  out.text(codegen::encode_request(source.text(), {}));
  out.text(source.headers().digest().hex());
  out.text(source.file().native());
  out.text(source.memory() ? source.memory()->digest().hex() : "");
  for (const std::filesystem::path& folder : source.include_dirs()) out.text(folder.native());
  out.number(options.demote);
  out.number(options.fold_integers);
  out.number(options.variant_budget);
  return cache::Digest::of(out.take());
}

[[nodiscard]] std::optional<int> gpu_ordinal(std::string_view name) {
  constexpr std::string_view prefix = "cuda:";
  if (name == "cuda") return std::nullopt;
  int ordinal = -1;
  const char* end = name.data() + name.size();
  if (!name.starts_with(prefix) || std::from_chars(name.data() + prefix.size(), end, ordinal).ptr != end ||
      ordinal < 0) {
    throw Error(concat(in_quotes(name), R"( is no device. Name "cpu", "cuda" or a GPU such as "cuda:1")"));
  }
  return ordinal;
}

}  // namespace

class detail::EngineState {
 public:
  explicit EngineState(const EngineOptions& options) : services_(std::make_shared<runtime::Services>(options)) {
    if (options.param_limit != 0 && options.param_limit < min_param_limit) {
      throw Error(concat("a param_limit of ", options.param_limit, " is too small: the least that a launch needs is ",
                         min_param_limit, " bytes"));
    }
  }

  [[nodiscard]] const runtime::Services& services() const { return *services_; }

  [[nodiscard]] Device cpu() {
    const std::lock_guard lock(mutex_);
    if (!cpu_) cpu_ = runtime::make_device(cpu::open_device());
    return *cpu_;
  }

  [[nodiscard]] Device gpu(std::optional<int> ordinal) {
    const std::shared_ptr<backend::Device> backend = dry::open_gpu(ordinal);
    const std::lock_guard lock(mutex_);
    auto found = gpus_.find(backend.get());
    if (found == gpus_.end()) found = gpus_.emplace(backend.get(), runtime::make_device(backend)).first;
    return found->second;
  }

  [[nodiscard]] Kernel kernel(source::KernelSource source, const KernelOptions& options) {
    const cache::Digest identity = identity_of(source, options);
    std::shared_ptr<KernelState> evicted;  // Unloaded after the lock is released.
    const std::lock_guard lock(mutex_);
    auto found = kernels_.find(identity);
    if (found == kernels_.end()) {
      evicted = take_oldest_unused();
      found = kernels_.emplace(identity, Known{KernelState::make(services_, std::move(source), options)}).first;
    }
    found->second.last_use = ++clock_;
    return Kernel(found->second.state);
  }

 private:
  struct Known {
    std::shared_ptr<KernelState> state;
    std::uint64_t last_use = 0;
  };

  [[nodiscard]] std::shared_ptr<KernelState> take_oldest_unused() {
    if (kernels_.size() < max_kernels) return nullptr;
    const auto oldest = std::ranges::min_element(kernels_, {}, [](const auto& known) {
      return std::pair(known.second.state.use_count() > 1, known.second.last_use);
    });
    return oldest->second.state.use_count() > 1 ? nullptr : std::move(kernels_.extract(oldest).mapped().state);
  }

  std::shared_ptr<runtime::Services> services_;
  Mutex mutex_;
  std::optional<Device> cpu_;
  std::map<const backend::Device*, Device> gpus_;
  std::map<cache::Digest, Known> kernels_;
  std::uint64_t clock_ = 0;
};

Engine::Engine() : Engine(EngineOptions{}) {}

Engine::Engine(const EngineOptions& options) : state_(make_process_owned<detail::EngineState>(options)) {}

Device Engine::device() const {
  if (const std::string name = environment_text("KILN_DEVICE"); !name.empty()) {
    try {
      return device(name);
    } catch (const Error& error) {
      throw Error(concat("KILN_DEVICE: ", error.what()));
    }
  }
  const std::optional<std::string> why_not = cuda::why_no_gpu();
  if (why_not) state_->services().log.info(concat("using the CPU: ", *why_not));
  return why_not ? state_->cpu() : state_->gpu(std::nullopt);
}

Device Engine::device(std::string_view name) const {
  return name == "cpu" ? state_->cpu() : state_->gpu(gpu_ordinal(name));
}

Kernel Engine::kernel(std::string_view source, std::string_view entry, const KernelOptions& options) const {
  return state_->kernel(source::KernelSource::from_string(source, entry, options), options);
}

Kernel Engine::kernel_file(const std::filesystem::path& file, std::string_view entry,
                           const KernelOptions& options) const {
  return state_->kernel(source::KernelSource::from_file(file, entry, options), options);
}

Stats Engine::stats() const {
  const runtime::Services& services = state_->services();
  return {services.compiles, services.disk_hits, services.launches, services.uploaded_bytes};
}

}  // namespace kiln

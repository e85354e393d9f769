#include "engine/backends/cuda/driver/cuda_device.hpp"

#include <kiln/error.hpp>

#include <map>

#include "engine/backends/cuda/driver/address.hpp"
#include "engine/backends/cuda/driver/module.hpp"
#include "engine/backends/cuda/driver/queue.hpp"
#include "engine/backends/cuda/driver/variables.hpp"
#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/pruning.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

constexpr int first_driver_with_large_params = 12'010;

class Device;

constinit Mutex open_mutex;
/// By the IDs of their contexts.
constinit NoDestructor<std::map<unsigned long long, std::weak_ptr<Device>>> open_devices;

class Device final : public backend::Device {
 public:
  explicit Device(std::shared_ptr<Context> context)
      : context_(std::move(context)),
        compiler_(make_compiler(concat("sm_", context_->attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                       context_->attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)))) {
    check(api().device_memory(&memory_bytes_, context_->device()), "read the size of the GPU's memory");
  }

  /// What destroyed graphs left with the context refers to that context, and would keep it alive for ever.
  ~Device() override { context_->drop_pending(); }

  [[nodiscard]] std::string name() const override { return concat("cuda:", context_->device()); }
  [[nodiscard]] std::string description() const override {
    std::array<char, 256> name{};
    check(api().device_name(name.data(), name.size(), context_->device()), "read the GPU's name");
    return name.data();
  }
  [[nodiscard]] std::shared_ptr<const backend::Compiler> compiler() override { return compiler_; }
  [[nodiscard]] std::optional<std::size_t> param_limit() const override {
    return api().version < first_driver_with_large_params ? std::optional(backend::old_param_space_bytes)
                                                          : std::nullopt;
  }
  [[nodiscard]] bool is_host() const override { return false; }
  [[nodiscard]] std::size_t memory_bytes() const override { return memory_bytes_; }

  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes, backend::MemoryKind kind) override {
    return context_->allocate(bytes, kind);
  }
  void copy_now(void* to, const void* from, std::size_t bytes) override {
    context_->run_now(
        [&](CUstream stream) { return api().copy(device_address(to), device_address(from), bytes, stream); },
        "copy memory");
  }
  void zero_now(void* to, std::size_t bytes) override {
    context_->run_now([&](CUstream stream) { return api().set_8(device_address(to), 0, bytes, stream); },
                      "zero memory");
  }

  [[nodiscard]] std::optional<std::string> check_use(const void* address, std::size_t bytes,
                                                     backend::Queue& queue) override {
    const Context::Scope scope(*context_);
    const AddressInfo info(device_address(address));
    if (info.owner != nullptr && info.owner != context_->handle()) note_use_of(info.owner);
    return why_unreachable(*context_, queue, info, bytes);
  }

  [[nodiscard]] std::shared_ptr<backend::Queue> new_queue() override { return std::make_shared<Queue>(context_); }

  [[nodiscard]] std::shared_ptr<backend::Queue> adopt(void* native) override {
    auto* stream = static_cast<CUstream>(native);
    auto queue = std::make_shared<Queue>(context_, stream);
    // A stream's ID can't be read during a capture. Captured launches keep no device copies on the stream anyway.
    if (queue->capturing()) return queue;

    const Context::Scope scope(*context_);
    CUcontext owner = nullptr;
    check(api().stream_context(stream, &owner), "adopt the stream");
    if (owner != context_->handle()) {
      throw Error(
          "the stream belongs to another CUDA context. Make that context current, and ask the engine for its device");
    }
    unsigned long long id = 0;
    check(api().stream_id(stream, &id), "adopt the stream");
    const std::lock_guard lock(mutex_);
    if (std::shared_ptr<Queue> known = adopted_[id].lock()) return known;
    adopted_[id] = queue;
    pruning_.prune(adopted_, [](const auto& item) { return item.second.expired(); });
    return queue;
  }

  void synchronize() override {
    context_->synchronize();
    context_->faults().throw_if_failed();
  }

  [[nodiscard]] std::shared_ptr<backend::Module> load(const backend::Image& image, const backend::EntrySpec& spec,
                                                      const std::string& kernel) override {
    return std::make_shared<Module>(context_, image, spec, kernel);
  }
  [[nodiscard]] std::shared_ptr<backend::Variables> new_variables() override { return make_variables(context_); }

 private:
  /// If kiln has a device in that context too, what it frees there must wait for the work here.
  void note_use_of(CUcontext owner) const {
    unsigned long long id = 0;
    if (api().context_id(owner, &id) != CUDA_SUCCESS) return;
    std::shared_ptr<Device> other;  // If this is its last handle, it goes after the lock is released.
    const std::lock_guard lock(open_mutex);
    if (const auto found = open_devices.get().find(id); found != open_devices.get().end()) other = found->second.lock();
    if (other) other->context_->note_user(*context_);
  }

  std::shared_ptr<Context> context_;
  std::shared_ptr<const backend::Compiler> compiler_;
  std::size_t memory_bytes_ = 0;
  std::mutex mutex_;
  std::map<unsigned long long, std::weak_ptr<Queue>> adopted_;
  Pruning pruning_;
};

/// A context, and whether it is a primary one that the caller must release.
struct ChosenContext {
  CUcontext handle = nullptr;
  CUdevice device = 0;
  bool primary = false;
};

/// After cudaDeviceReset, the context that it destroyed is still the current one.
[[nodiscard]] bool current_is_destroyed() {
  const auto says_so = [](CUresult result) {
    return result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
  };
  unsigned long long id = 0;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return says_so(api().context_id(nullptr, &id)) || says_so(api().stream_is_capturing(CU_STREAM_LEGACY, &status));
}

[[nodiscard]] ChosenContext choose_context(std::optional<int> ordinal) {
  ChosenContext current;
  const bool has_current = api().context_current(&current.handle) == CUDA_SUCCESS && current.handle != nullptr &&
                           api().context_device(&current.device) == CUDA_SUCCESS;
  ChosenContext primary{.device = current.device, .primary = true};
  if (ordinal || !has_current) {
    int count = 0;
    check(api().device_count(&count), "count the GPUs");
    if (ordinal.value_or(0) >= count)
      throw Error(concat("there is no cuda:", ordinal.value_or(0), ": this process sees ", count,
                         count == 1 ? " GPU" : " GPUs"));
    check(api().device_get(&primary.device, ordinal.value_or(0)), "find the GPU");
  }
  const bool use_current = has_current && current.device == primary.device && !current_is_destroyed();
  unsigned flags = 0;
  int active = 0;
  check(api().primary_state(primary.device, &flags, &active), "look at the GPU's primary context");
  if (use_current && active == 0) return current;
  // If the current context is the primary one, this retain keeps it when the host lets go of it.
  check(api().primary_retain(&primary.handle, primary.device), "open the GPU's primary context");
  if (!use_current || primary.handle == current.handle) return primary;
  api().primary_release(primary.device);
  return current;
}

}  // namespace

std::optional<std::string> why_no_gpu() {
  if (!api().failure.empty()) return api().failure;
  int count = 0;
  if (api().device_count(&count) == CUDA_SUCCESS && count == 0)
    return "the NVIDIA driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES";
  return std::nullopt;
}

std::shared_ptr<backend::Device> open_gpu(std::optional<int> ordinal) {
  if (const auto why = why_no_gpu()) throw Error(concat("no GPU can be used: ", *why));

  const ChosenContext choice = choose_context(ordinal);
  unsigned long long id = 0;
  check(api().context_id(choice.handle, &id), "identify the CUDA context");
  auto& by_context = open_devices.get();
  const std::lock_guard lock(open_mutex);
  std::erase_if(by_context, [](const auto& item) { return item.second.expired(); });
  std::shared_ptr<Device> device = by_context[id].lock();
  if (!device) {
    by_context[id] = device =
        std::make_shared<Device>(make_process_owned<Context>(choice.handle, choice.device, choice.primary));
  } else if (choice.primary) {
    api().primary_release(choice.device);
  }
  return device;
}

bool check_driver(backend::Checkup& checkup) {
  const bool works = checkup.check("driver", [] {
    if (const auto why = why_no_gpu()) throw Error(*why);
    return "for CUDA " + version_text(api().version);
  });
  int count = 0;
  if (works) api().device_count(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    checkup.check(concat("cuda:", ordinal), [ordinal] {
      const std::shared_ptr<backend::Device> gpu = open_gpu(ordinal);
      return concat(gpu->description(), ", ", gpu->compiler()->target(),
                    backend::describe_limits(*gpu->compiler(), gpu->param_limit()));
    });
  }
  return works;
}

}  // namespace kiln::cuda

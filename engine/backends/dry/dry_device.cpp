#include "engine/backends/dry/dry_device.hpp"

#include <kiln/error.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/backends/cuda/driver/cuda_device.hpp"
#include "engine/backends/registry.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln::dry {
namespace {

/// Only `Device::target` shows it: a record holds none.
constexpr std::string_view absent_gpu_target = "sm_90";

/// The buffers of all dry devices, since a copy may go from one to another.
class DryMemory {
 public:
  [[nodiscard]] static DryMemory& instance() {
    static constinit NoDestructor<DryMemory> memory;
    return memory.get();
  }

  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    bytes = std::max<std::size_t>(bytes, 1);
    void* address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED) {
      throw Error(concat("a dry run can't reserve ", with_commas(bytes),
                         " bytes of address space. Lift `ulimit -v`, or record where vm.overcommit_memory isn't 2"));
    }
    std::shared_ptr<std::byte> memory(static_cast<std::byte*>(address), [this, bytes](std::byte* owned) {
      const ProcessLock lock(mutex_);
      ends_.erase(owned);
      ::munmap(owned, bytes);
    });
    const ProcessLock lock(mutex_);
    ends_.emplace(memory.get(), memory.get() + bytes);
    return memory;
  }

  [[nodiscard]] bool holds(const void* address) {
    const ProcessLock lock(mutex_);
    const auto after = ends_.upper_bound(address);
    return after != ends_.begin() && ends_.key_comp()(address, std::prev(after)->second);
  }

 private:
  Mutex mutex_;
  std::map<const void*, const void*> ends_;
};

class DryQueue final : public backend::Queue {
 public:
  DryQueue(std::shared_ptr<backend::Device> real, void* native) : real_(std::move(real)), native_(native) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    // Memory that a GPU can reach may be the host's own allocation there, which this thread can't write.
    if (!DryMemory::instance().holds(to) && DryMemory::instance().holds(from) &&
        (!real_ || real_->is_host() || real_->why_unreachable(to, bytes))) {
      std::memset(to, 0, bytes);
    }
  }
  void fill(void* /*to*/, std::span<const std::byte> /*pattern*/, std::size_t /*count*/) override {}
  void wait(backend::Queue& /*other*/) override {}
  void synchronize() override {}
  [[nodiscard]] void* native() const override { return native_; }
  [[nodiscard]] bool capturing() override { return false; }
  void give_to_graph(std::shared_ptr<const void> /*owned*/) override {}

 private:
  std::shared_ptr<backend::Device> real_;
  void* native_;
};

class DryModule final : public backend::Module {
 public:
  explicit DryModule(std::size_t bank_bytes)
      : bank_(bank_bytes == 0 ? nullptr : DryMemory::instance().allocate(bank_bytes)) {}

  [[nodiscard]] std::byte* constant_bank() const override { return bank_.get(); }
  void launch(backend::Queue& /*queue*/, const Range& /*range*/, const std::byte* /*params*/,
              const std::byte* /*spill*/) override {}

 private:
  std::shared_ptr<std::byte> bank_;
};

class DryDevice final : public backend::Device {
 public:
  explicit DryDevice(std::shared_ptr<backend::Device> real) : real_(std::move(real)), name_(real_->name()) {}
  /// A GPU that this machine lacks.
  explicit DryDevice(int ordinal) : name_(concat("cuda:", ordinal)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::string description() const override {
    return concat(real_ ? real_->description() : "no GPU", ", dry run");
  }
  [[nodiscard]] std::optional<std::size_t> param_limit() const override {
    return real_ ? real_->param_limit() : std::nullopt;
  }
  [[nodiscard]] bool is_host() const override { return real_ && real_->is_host(); }
  /// It is only asked for its target, so it needn't be installed.
  [[nodiscard]] std::shared_ptr<const backend::Compiler> compiler() override {
    if (!real_) return backend::compiler_for(absent_gpu_target);
    return is_host() ? backend::compiler_for(name_) : real_->compiler();
  }

  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes, backend::MemoryKind /*kind*/) override {
    return DryMemory::instance().allocate(bytes);
  }
  void copy_now(void* to, const void* /*from*/, std::size_t bytes) override {
    if (bytes != 0 && !DryMemory::instance().holds(to)) std::memset(to, 0, bytes);
  }
  void zero_now(void* /*to*/, std::size_t /*bytes*/) override {}
  [[nodiscard]] std::optional<std::string> why_unreachable(const void* /*address*/, std::size_t /*bytes*/) override {
    return std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<backend::Queue> new_queue() override { return adopt(nullptr); }
  [[nodiscard]] std::shared_ptr<backend::Queue> adopt(void* native) override {
    const ProcessLock lock(mutex_);
    return queues_.try_emplace(native, std::make_shared<DryQueue>(real_, native)).first->second;
  }
  void synchronize() override {}

  [[nodiscard]] std::shared_ptr<backend::Module> load(const backend::Image& /*image*/, const backend::EntrySpec& spec,
                                                      const std::string& /*kernel*/) override {
    return std::make_shared<DryModule>(spec.constant_bytes);
  }

 private:
  std::shared_ptr<backend::Device> real_;
  std::string name_;
  Mutex mutex_;
  std::map<void*, std::shared_ptr<backend::Queue>> queues_;
};

}  // namespace

bool is_dry_run() { return environment_flag("KILN_DRY_RUN"); }

std::shared_ptr<backend::Device> make_dry_device(std::shared_ptr<backend::Device> real) {
  return std::dynamic_pointer_cast<DryDevice>(real) ? real : std::make_shared<DryDevice>(std::move(real));
}

std::shared_ptr<backend::Device> open_gpu(std::optional<int> ordinal) {
  if (!is_dry_run() || !cuda::why_no_gpu()) return cuda::open_device(ordinal);
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<int, std::shared_ptr<DryDevice>>> absent;
  const ProcessLock lock(mutex);
  return absent.get().try_emplace(ordinal.value_or(0), std::make_shared<DryDevice>(ordinal.value_or(0))).first->second;
}

}  // namespace kiln::dry

#include "engine/backends/cpu/cpu_device.hpp"

#include <kiln/error.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "engine/backends/cpu/cpu_module.hpp"
#include "engine/backends/cpu/cpu_queue.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

constexpr std::size_t buffer_alignment = 256;

[[nodiscard]] std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "the host's CPU";
}

/// A bare pointer, whose `bytes` is 0, may also be null or point just past the end of an array.
[[nodiscard]] bool is_mapped(std::uintptr_t address, std::size_t bytes) {
  if (bytes == 0) return address == 0 || is_mapped(address, 1) || is_mapped(address - 1, 1);
  const std::uintptr_t lead = address % static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  // On Linux, this msync writes nothing back. It only reports whether the range has a hole.
  return bytes <= SIZE_MAX / 2 &&
         (::msync(reinterpret_cast<void*>(address - lead), lead + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}

class CpuDevice final : public backend::Device {
 public:
  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override { return processor_name(); }
  [[nodiscard]] bool is_host() const override { return true; }

  [[nodiscard]] std::shared_ptr<const backend::Compiler> compiler() override {
    auto compiler = make_compiler();
    if (!compiler->identity()) throw Error(compiler->remedy());
    return compiler;
  }

  [[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes, backend::MemoryKind /*kind*/) override {
    void* memory = nullptr;
    if (::posix_memalign(&memory, buffer_alignment, std::max<std::size_t>(bytes, 1)) != 0) {
      throw Error(concat("cpu is out of memory: it can't allocate ", with_commas(bytes), " bytes"));
    }
    return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
  }

  void copy_now(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0) std::memmove(to, from, bytes);
  }
  void zero_now(void* to, std::size_t bytes) override {
    if (bytes != 0) std::memset(to, 0, bytes);
  }
  [[nodiscard]] std::optional<std::string> why_unmapped(const void* address, std::size_t bytes) const override {
    if (is_mapped(reinterpret_cast<std::uintptr_t>(address), bytes)) return std::nullopt;
    return "it isn't all mapped in this process";
  }

  [[nodiscard]] std::shared_ptr<backend::Queue> new_queue() override { return std::make_shared<CpuQueue>(faults_); }
  [[nodiscard]] std::shared_ptr<backend::Queue> adopt(void* native) override {
    if (native != nullptr) throw Error("cpu can't adopt a CUDA stream: adopt it on a GPU, or call new_stream()");
    return null_queue_;
  }
  void synchronize() override { faults_->throw_all(); }

  [[nodiscard]] std::shared_ptr<backend::Module> load(const backend::Image& image, const backend::EntrySpec& spec,
                                                      const std::string& kernel) override {
    return load_module(image, spec, kernel);
  }
  [[nodiscard]] std::shared_ptr<backend::Variables> new_variables() override { return make_variables(); }

 private:
  std::shared_ptr<Faults> faults_ = std::make_shared<Faults>();
  std::shared_ptr<CpuQueue> null_queue_ = std::make_shared<CpuQueue>(faults_);
};

class CpuBackend final : public backend::Backend {
 public:
  [[nodiscard]] backend::Traits traits() const override {
    return {.device_name = "cpu", .target_prefix = "cpu", .typical_target = "cpu"};
  }
  [[nodiscard]] std::shared_ptr<backend::Device> open_device(std::optional<int> /*ordinal*/) override {
    return device_;
  }
  [[nodiscard]] std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target) const override {
    return target == "cpu" ? make_compiler() : nullptr;
  }

  bool check(backend::Checkup& checkup) const override {
    const bool has_llvm = checkup.check("llvm", [&] {
      const std::shared_ptr<const backend::Compiler> compiler = device_->compiler();
      checkup.try_launch("cpu");
      const std::string& target = compiler->target();
      return concat(compiler->identity().value_or(""), ", for ", target.substr(0, target.find('+')),
                    backend::describe_limits(*compiler));
    });
    checkup.check("cpu", [] {
      const unsigned cores = backend::usable_cores();
      return concat(processor_name(), ", ", with_commas(cores), cores == 1 ? " core" : " cores");
    });
    return has_llvm;
  }

 private:
  std::shared_ptr<backend::Device> device_ = std::make_shared<CpuDevice>();
};

}  // namespace

std::shared_ptr<backend::Backend> make_backend() { return std::make_shared<CpuBackend>(); }

}  // namespace kiln::cpu

#include "engine/backends/cpu/cpu_device.hpp"

#include <kiln/error.hpp>

#include <algorithm>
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

class CpuDevice final : public backend::Device {
 public:
  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override { return processor_name(); }
  [[nodiscard]] std::optional<std::size_t> param_limit() const override { return std::nullopt; }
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
  [[nodiscard]] std::optional<std::string> why_unreachable(const void* /*address*/, std::size_t /*bytes*/) override {
    return std::nullopt;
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

 private:
  std::shared_ptr<Faults> faults_ = std::make_shared<Faults>();
  std::shared_ptr<CpuQueue> null_queue_ = std::make_shared<CpuQueue>(faults_);
};

}  // namespace

std::shared_ptr<backend::Device> open_device() { return std::make_shared<CpuDevice>(); }

}  // namespace kiln::cpu

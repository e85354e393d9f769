#include "engine/backends/cuda/cuda_backend.hpp"

#include "engine/backends/cuda/driver/cuda_device.hpp"
#include "engine/backends/cuda/nvrtc_compiler.hpp"

namespace kiln::cuda {
namespace {

class CudaBackend final : public backend::Backend {
 public:
  [[nodiscard]] backend::Traits traits() const override {
    return {.device_name = "cuda",
            .has_ordinals = true,
            .target_prefix = "sm_",
            .typical_target = "sm_90",
            .has_shared_memory = true,
            .has_ptx = true};
  }
  [[nodiscard]] std::optional<std::string> why_no_device() const override { return why_no_gpu(); }
  [[nodiscard]] std::shared_ptr<backend::Device> open_device(std::optional<int> ordinal) override {
    return open_gpu(ordinal);
  }
  [[nodiscard]] std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target) const override {
    return target.starts_with(traits().target_prefix) ? make_compiler(target) : nullptr;
  }
  bool check(backend::Checkup& checkup) const override {
    const bool has_driver = check_driver(checkup);
    return check_nvrtc(checkup) || has_driver;
  }
};

}  // namespace

std::shared_ptr<backend::Backend> make_backend() { return std::make_shared<CudaBackend>(); }

}  // namespace kiln::cuda

#include <kiln/error.hpp>

#include "engine/backends/cuda/driver/cuda_device.hpp"

namespace kiln::cuda {

std::optional<std::string> why_no_gpu() {
  return "this build of kiln has no GPU back end. Install the CUDA toolkit, set CUDA_HOME and build kiln again";
}

std::shared_ptr<backend::Device> open_gpu(std::optional<int> /*ordinal*/) { throw Error(*why_no_gpu()); }

bool check_driver(backend::Checkup& checkup) {
  return checkup.check("driver", []() -> std::string { throw Error(*why_no_gpu()); });
}

}  // namespace kiln::cuda

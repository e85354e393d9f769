// Stands in for the driver and NVRTC in a build without CUDA's headers.
#include <kiln/error.hpp>

#include "engine/backends/cuda/driver/cuda_device.hpp"
#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {

std::optional<std::string> why_no_gpu() {
  return "this kiln was built without CUDA. Install the CUDA toolkit 12 or 13, set CUDA_HOME, and build kiln again "
         "with KILN_WITH_CUDA on";
}

std::shared_ptr<backend::Device> open_gpu(std::optional<int> /*ordinal*/) { throw Error(*why_no_gpu()); }

std::shared_ptr<const backend::Compiler> make_compiler(std::string_view arch) {
  throw Error(concat("can't compile for ", in_quotes(arch), ": ", *why_no_gpu()));
}

bool check_driver(backend::Checkup& checkup) {
  return checkup.check("driver", [] { return open_gpu(0)->name(); });
}

bool check_nvrtc(backend::Checkup& checkup) {
  return checkup.check("nvrtc", [] { return make_compiler("sm_80")->target(); });
}

}  // namespace kiln::cuda

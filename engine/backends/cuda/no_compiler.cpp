#include <kiln/error.hpp>

#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {

std::shared_ptr<const backend::Compiler> make_compiler(std::string_view arch) {
  throw Error(concat("can't compile for ", in_quotes(arch),
                     ": this kiln was built without CUDA. Install the CUDA toolkit 12 or 13, set CUDA_HOME, and build "
                     "kiln again with KILN_WITH_CUDA on"));
}

bool check_nvrtc(backend::Checkup& checkup) {
  return checkup.check("nvrtc", [] { return make_compiler("sm_80")->target(); });
}

}  // namespace kiln::cuda

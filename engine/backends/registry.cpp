#include "engine/backends/registry.hpp"

#include <kiln/error.hpp>

#include "engine/backends/cpu/cpu_device.hpp"
#include "engine/backends/cuda/nvrtc_compiler.hpp"
#include "engine/support/text.hpp"

namespace kiln::backend {

std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target) {
  if (target == "cpu") return cpu::make_compiler();
  if (target.starts_with("sm_")) return cuda::make_compiler(target);
  throw Error(concat(in_quotes(target), R"( is no target. Name "cpu" or a GPU architecture such as "sm_90")"));
}

}  // namespace kiln::backend

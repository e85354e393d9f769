#include "engine/build/compilers.hpp"

#include <kiln/error.hpp>

#include "engine/cpu/cpu_device.hpp"
#include "engine/cuda/nvrtc_compiler.hpp"
#include "engine/support/text.hpp"

namespace kiln::build {

std::shared_ptr<const backend::Compiler> compiler_for(std::string_view target) {
  if (target == "cpu") return cpu::make_compiler();
  if (target.starts_with("sm_")) return cuda::make_compiler(target);
  throw Error(concat(in_quotes(target), R"( is no target. Name "cpu" or a GPU architecture such as "sm_90")"));
}

}  // namespace kiln::build

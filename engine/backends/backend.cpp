#include "engine/backends/backend.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "engine/support/text.hpp"

namespace kiln::backend {

std::string describe_limits(const Compiler& compiler, std::optional<std::size_t> param_limit) {
  if (!compiler.identity()) return "";
  return concat("; ", with_commas(param_limit.value_or(compiler.max_param_bytes())), " bytes of parameters and ",
                with_commas(constant_bank_bytes), " of constant memory");
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) == 0) return static_cast<unsigned>(CPU_COUNT(&cores));
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace kiln::backend

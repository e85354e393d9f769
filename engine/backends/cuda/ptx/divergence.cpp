#include "engine/backends/cuda/ptx/divergence.hpp"

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/data_flow.hpp"
#include "engine/backends/cuda/ptx/parser.hpp"

namespace kiln::cuda::ptx {

std::vector<bool> read_divergently(std::string_view ptx, std::string_view entry, std::span<const std::string> symbols) {
  try {
    Budget budget(ptx.size());
    return find_divergent_reads(parse(ptx, budget), entry, symbols, budget);
  } catch (const Unresolved&) {
    return std::vector<bool>(symbols.size(), true);
  }
}

}  // namespace kiln::cuda::ptx

#pragma once

#include <array>

#include "engine/backends/cuda/ptx/divergence.hpp"
#include "tests/support/support.hpp"

namespace kiln::test {

/// The letters of the tables that `entry` reads divergently: the constants A and B, and P for its first parameter.
inline std::string divergent_tables(std::string_view ptx, const std::string& entry = "k") {
  const std::array<std::string, 3> symbols{"A", "B", entry + "_param_0"};
  const std::vector<bool> divergent = cuda::ptx::read_divergently(ptx, entry, symbols);
  std::string letters;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (divergent.at(i)) letters += "ABP"[i];
  }
  return letters;
}

}  // namespace kiln::test

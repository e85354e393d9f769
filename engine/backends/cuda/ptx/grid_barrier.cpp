#include "engine/backends/cuda/ptx/grid_barrier.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/backends/cuda/ptx/lexer.hpp"

namespace kiln::cuda::ptx {
namespace {

/// The barrier finds its counter through this register, which only a cooperative launch sets.
constexpr std::string_view counter_register = "%envreg2";

/// Reads the rest of a function's declaration or definition.
void take_function(Lexer& lexer, std::vector<std::string_view>& tokens) {
  for (int depth = 0;;) {
    const std::string_view token = tokens.emplace_back(lexer.take());
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    if (depth == 0 && (token == ";" || token == "}")) return;
  }
}

}  // namespace

bool reaches_grid_barrier(std::span<const std::string> files, std::string_view entry) {
  if (std::ranges::none_of(files, [](std::string_view file) { return file.find(counter_register) != file.npos; }))
    return false;
  std::unordered_map<std::string_view, std::vector<std::string_view>> functions;
  std::vector<std::string_view> pending{entry};
  for (const std::string& file : files) {
    for (Lexer lexer(file); !lexer.done();) {
      const std::string_view token = lexer.take();
      if (token == ".func" || token == ".entry") {
        if (lexer.accept('(')) lexer.skip_past(')');
        const std::string_view name = lexer.take();
        take_function(lexer, functions[name]);
      } else {
        pending.push_back(token);  // A function in a variable's initial value may be called from anywhere.
      }
    }
  }
  std::unordered_set<std::string_view> reached;
  while (!pending.empty()) {
    const std::string_view token = pending.back();
    pending.pop_back();
    if (const auto function = functions.find(token); reached.insert(token).second && function != functions.end())
      pending.insert(pending.end(), function->second.begin(), function->second.end());
  }
  // Unoptimised code reads the register for any use of the grid. A block arrives with a release, or a fence before
  // sm_70.
  return reached.contains(counter_register) &&
         (reached.contains("atom.add.release.gpu.u32") || reached.contains("membar.gl"));
}

}  // namespace kiln::cuda::ptx

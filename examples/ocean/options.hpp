#pragma once

#include <cstddef>
#include <string>
#include <variant>

#include "examples/ocean/config.hpp"

namespace ocean {

struct Options {
  Config config;
  int steps = 750;
  int checked_steps = 8;
  std::size_t param_limit = 0;
  std::string device;
  std::string plan_target;
  std::string picture = "ocean.png";
};

/// Returns the options. If it printed the help or an error instead, it returns the exit status.
[[nodiscard]] std::variant<Options, int> parse_options(int argc, char** argv);

}  // namespace ocean

#pragma once

#include <kiln/error.hpp>

namespace kiln::backend {

/// What a wait throws for a kernel that stopped early. The message names that kernel, which needn't be the last one.
class KernelFault final : public Error {
 public:
  using Error::Error;
};

}  // namespace kiln::backend

#pragma once

#include <kiln/error.hpp>

namespace kiln::backend {

/// Thrown by a wait if a kernel stopped early. The message names that kernel, which needn't be the last one launched.
class KernelFault final : public Error {
 public:
  using Error::Error;
};

}  // namespace kiln::backend

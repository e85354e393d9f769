#pragma once

#include <kiln/export.hpp>

#include <stdexcept>

namespace kiln {

/// kiln throws this for every failure. The message names the kernel, the member or the source line, and what to do.
class KILN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace kiln

#pragma once

#include <kiln/detail/tokens.hpp>

/// Defines member functions for the host and for kernels at once. Write it once, in the public part of a class that has
/// a kiln::adapt rule. Kernels get the text as it is written, so it can't use the host's macros.
#define KILN_METHODS(...)                                                  \
  [[nodiscard]] static constexpr ::kiln::detail::HostText kiln_methods() { \
    return {#__VA_ARGS__, __FILE__, __LINE__};                             \
  }                                                                        \
  __VA_ARGS__

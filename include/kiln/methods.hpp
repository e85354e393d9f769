#pragma once

#include <kiln/detail/tokens.hpp>

/// In the public part of a class, once: these member functions are host code, and the `methods` of its adapt rule too.
/// Kernels get the text as written, without the host's macros.
#define KILN_METHODS(...)                                                  \
  [[nodiscard]] static constexpr ::kiln::detail::HostText kiln_methods() { \
    return {#__VA_ARGS__, __FILE__, __LINE__};                             \
  }                                                                        \
  __VA_ARGS__

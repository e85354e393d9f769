#pragma once

#include <kiln/reduction.hpp>

#include <array>
#include <cstdint>
#include <span>

namespace kiln::runtime {

/// The reductions of a launch, and where the device writes their results.
struct ResultAddresses {
  std::uint64_t code = 0;  ///< Each reduction's type and operation, as detail::Reducer packs them.
  std::size_t count = 0;
  std::array<void*, detail::max_reductions> to{};

  [[nodiscard]] std::span<void* const> addresses() const { return {to.data(), count}; }
};

}  // namespace kiln::runtime

#pragma once

#include <kiln/options.hpp>

#include <cstddef>
#include <set>
#include <string_view>

#include "engine/backends/compiler.hpp"
#include "engine/layout/layout.hpp"

namespace kiln::layout {

/// The driver copies parameters on every launch, while a spill that hasn't changed costs nothing. Past this many
/// bytes the copy is the larger cost, so parts leave even though they would fit.
inline constexpr std::size_t cheap_param_bytes = 2048;
/// Threads that index a table differently take turns at it in constant memory. A table this small has few turns.
inline constexpr std::size_t small_table_bytes = 256;

/// What is known of the target and, after a first compile, of the kernel.
struct PlacementFacts {
  std::size_t param_limit = 0;                            ///< The engine's share included.
  std::size_t bank_bytes = backend::constant_bank_bytes;  ///< What the user's own constants leave.
  Weight weight = Weight::automatic;
  bool writable_globals = false;
  std::set<std::size_t> divergent{};  ///< Positions among the layout's parts.
};

/// Gives each part a space. Throws if a request for a space can't be met.
void place(Layout& layout, const PlacementFacts& facts);

[[nodiscard]] std::string_view explain(Reason reason);

}  // namespace kiln::layout

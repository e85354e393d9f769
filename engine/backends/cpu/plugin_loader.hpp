#pragma once

#include <string>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

struct FoundPlugin {
  const Plugin* plugin = nullptr;
  std::string remedy;  ///< Without a plug-in: why, and what to install.
};

/// Opens the plug-in that KILN_CPU_PLUGIN names, or else the one beside the library. It is never closed.
[[nodiscard]] FoundPlugin find_plugin();

/// As `find_plugin`, but throws the remedy.
[[nodiscard]] const Plugin& require_plugin();

}  // namespace kiln::cpu

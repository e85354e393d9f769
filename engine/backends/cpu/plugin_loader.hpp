#pragma once

#include <string>

#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {

struct FoundPlugin {
  const Plugin* plugin = nullptr;
  std::string remedy;  ///< If there is no plug-in, this says why and what to install.
};

/// Opens the plug-in that KILN_CPU_PLUGIN names, or else the one beside the library. It is never closed.
[[nodiscard]] FoundPlugin find_plugin();

/// Does the same as `find_plugin`, but throws Error with the remedy if there is no plug-in.
[[nodiscard]] const Plugin& require_plugin();

}  // namespace kiln::cpu

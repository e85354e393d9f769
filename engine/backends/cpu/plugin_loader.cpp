#include "engine/backends/cpu/plugin_loader.hpp"

#include <kiln/error.hpp>

#include <dlfcn.h>

#include <filesystem>

#include "engine/support/environment.hpp"
#include "engine/support/installation.hpp"
#include "engine/support/process/toolchain_call.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

namespace fs = std::filesystem;

[[nodiscard]] FoundPlugin missing(const std::string& why) {
  return {nullptr, concat("kernels can't run on the CPU: ", why,
                          ". Install llvm-19-dev, libclang-19-dev, libclang-cpp19-dev, libclang-common-19-dev and "
                          "libtbb-dev, and build kiln with KILN_WITH_LLVM=ON")};
}

[[nodiscard]] FoundPlugin open(const fs::path& file) {
  const ToolchainCall call;
  void* const library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return missing(concat("kiln's plug-in doesn't load (", ::dlerror(), ")"));
  auto* const open_plugin = reinterpret_cast<OpenPlugin*>(::dlsym(library, open_plugin_symbol));
  if (const Plugin* plugin = open_plugin != nullptr ? open_plugin(plugin_version) : nullptr) return {plugin, {}};
  return missing(concat(file.string(), " isn't the plug-in of this version of kiln"));
}

}  // namespace

FoundPlugin find_plugin() {
  std::error_code ignored;
  if (const std::string chosen = environment_text("KILN_CPU_PLUGIN"); !chosen.empty()) {
    if (fs::exists(chosen, ignored)) return open(fs::absolute(chosen, ignored));
    return missing(concat("KILN_CPU_PLUGIN names ", in_quotes(chosen), ", which doesn't exist"));
  }
  if (const std::optional<fs::path> file = find_installed(KILN_CPU_PLUGIN_NAME)) return open(*file);
  return missing(concat("kiln's plug-in ", KILN_CPU_PLUGIN_NAME, " isn't in ", own_folder().string()));
}

const Plugin& require_plugin() {
  const FoundPlugin found = find_plugin();
  if (found.plugin == nullptr) throw Error(found.remedy);
  return *found.plugin;
}

}  // namespace kiln::cpu

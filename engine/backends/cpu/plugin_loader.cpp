#include "engine/backends/cpu/plugin_loader.hpp"

#include <kiln/error.hpp>

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "engine/backends/cpu/fork_watch.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

namespace fs = std::filesystem;

/// The folder of the library or the program that holds this code.
[[nodiscard]] fs::path find_own_folder() {
  static const char marker = 0;
  Dl_info info{};
  link_map* object = nullptr;
  const bool in_library =
      ::dladdr1(&marker, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 && object->l_name[0] != '\0';
  std::error_code ignored;
  return fs::canonical(in_library ? object->l_name : "/proc/self/exe", ignored).parent_path();
}

[[nodiscard]] const fs::path& own_folder() {
  static const fs::path& folder = *new fs::path(find_own_folder());  // Never freed: the host's destructors use it.
  return folder;
}

// The folder is found at load time, because the library's path may be relative and the host may change directory.
[[maybe_unused]] const fs::path& folder_at_load = own_folder();

[[nodiscard]] FoundPlugin missing(const std::string& why) {
  return {nullptr, concat("kernels can't run on the CPU: ", why,
                          ". Install llvm-19-dev, libclang-19-dev, libclang-cpp19-dev, libclang-common-19-dev and "
                          "libtbb-dev, and build kiln with KILN_WITH_LLVM=ON")};
}

[[nodiscard]] FoundPlugin open(const fs::path& file) {
  const InsideLlvm inside(InsideLlvm::Work::load);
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
  for (const char* folder : {".", "../lib", KILN_BIN_TO_LIB, KILN_BUILT_BIN_TO_LIB}) {
    const fs::path file = (own_folder() / folder / KILN_CPU_PLUGIN_NAME).lexically_normal();
    if (fs::exists(file, ignored)) return open(file);
  }
  return missing(concat("kiln's plug-in ", KILN_CPU_PLUGIN_NAME, " isn't in ", own_folder().string()));
}

const Plugin& require_plugin() {
  const FoundPlugin found = find_plugin();
  if (found.plugin == nullptr) throw Error(found.remedy);
  return *found.plugin;
}

}  // namespace kiln::cpu

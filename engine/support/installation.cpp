#include "engine/support/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace kiln {
namespace {

[[nodiscard]] std::filesystem::path find_own_folder() {
  static const char marker = 0;
  Dl_info info{};
  link_map* object = nullptr;
  const bool in_library =
      ::dladdr1(&marker, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(in_library ? object->l_name : "/proc/self/exe", ignored).parent_path();
}

// The folder is found at load time, because the library's path may be relative and the host may change directory.
[[maybe_unused]] const std::filesystem::path& folder_at_load = own_folder();

}  // namespace

const std::filesystem::path& own_folder() {
  // It is never freed, since the host's destructors use it.
  static const auto& folder = *new std::filesystem::path(find_own_folder());
  return folder;
}

std::optional<std::filesystem::path> find_installed(std::string_view name) {
  for (const char* folder : {".", "../lib", KILN_BIN_TO_LIB, KILN_BUILT_BIN_TO_LIB}) {
    std::filesystem::path file = (own_folder() / folder / name).lexically_normal();
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return std::nullopt;
}

}  // namespace kiln

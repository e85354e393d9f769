#include "engine/backends/cuda/nvrtc_search.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <fstream>
#include <map>
#include <optional>
#include <sstream>

#include "engine/support/elf_build_id.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr std::array<std::string_view, 2> library_names{"libnvrtc.so.13", "libnvrtc.so.12"};

[[nodiscard]] bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

[[nodiscard]] Paths toolkit_roots() {
  Paths roots;
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"}) {
    if (const std::string root = environment_text(name); !root.empty()) roots.emplace_back(root);
  }
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", fs::path(KILN_CUDA_INCLUDE_DIR).parent_path()});
  return roots;
}

/// The program's run path, LD_LIBRARY_PATH and the system's folders.
[[nodiscard]] Paths loader_folders() {
  const std::unique_ptr<void, int (*)(void*)> program(::dlopen(nullptr, RTLD_LAZY), &::dlclose);
  Dl_serinfo sizes{};
  if (!program || ::dlinfo(program.get(), RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (::dlinfo(program.get(), RTLD_DI_SERINFO, storage.data()) != 0) return {};
  Paths folders;
  const Dl_serpath* paths = storage.front().dls_serpath;
  for (unsigned i = 0; i < sizes.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  return folders;
}

/// Where ldconfig saw NVRTC. Every format of its cache holds whole paths between NULs.
[[nodiscard]] Paths ldconfig_folders() {
  std::ostringstream contents;
  contents << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  const std::string cache = std::move(contents).str();
  Paths folders;
  for (std::size_t at = 0; (at = cache.find("/libnvrtc.so.", at)) != std::string::npos; ++at) {
    const std::size_t begin = cache.rfind('\0', at) + 1;
    folders.emplace_back(cache.substr(begin, at - begin));
  }
  return folders;
}

[[nodiscard]] Paths toolkit_folders() {
  Paths folders;
  for (const fs::path& root : toolkit_roots()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  return folders;
}

[[nodiscard]] std::optional<fs::path> search() {
  for (const auto list : {loader_folders, ldconfig_folders, toolkit_folders}) {
    for (const fs::path& folder : list()) {
      for (const std::string_view name : library_names) {
        if (is_file(folder / name)) return folder / name;
      }
    }
  }
  return std::nullopt;
}

[[nodiscard]] std::shared_ptr<const NvrtcFile> describe(const std::optional<fs::path>& path) {
  if (!path || !is_file(*path)) return nullptr;
  std::error_code ignored;
  std::string build = elf_build_id(*path);
  if (build.empty()) {
    build = concat(fs::file_size(*path, ignored), '-', fs::last_write_time(*path, ignored).time_since_epoch().count());
  }
  return std::make_shared<NvrtcFile>(NvrtcFile{fs::absolute(*path, ignored), std::move(build)});
}

}  // namespace

std::shared_ptr<const NvrtcFile> find_nvrtc() {
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<std::string, std::shared_ptr<const NvrtcFile>>> by_setting;
  const std::string setting = environment_text("KILN_NVRTC");
  const ProcessLock lock(mutex);
  const auto [found, is_new] = by_setting.get().try_emplace(setting);
  if (is_new) found->second = describe(setting.empty() ? search() : fs::path(setting));
  return found->second;
}

std::string nvrtc_remedy() {
  if (const std::string setting = environment_text("KILN_NVRTC"); !setting.empty()) {
    return concat("KILN_NVRTC is ", in_quotes(setting), ": set it to the file libnvrtc.so.13 or .12, or unset it");
  }
  return "install NVRTC from CUDA 12 or 13 (the package cuda-nvrtc), then set CUDA_HOME to the toolkit's folder or "
         "KILN_NVRTC to the file libnvrtc.so.13 or .12";
}

Paths toolkit_include_dirs(const fs::path& library) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(library, ignored).parent_path();
  // These are where NVIDIA and conda, the Python wheels of CUDA 12, and Debian put the headers.
  Paths candidates{folder.parent_path() / "include"};
  for (const char* include : {"cuda_runtime/include", "cuda_cccl/include", "include"}) {
    candidates.push_back(folder.parent_path().parent_path() / include);
  }
  for (const fs::path& root : toolkit_roots()) candidates.push_back(root / "include");

  Paths dirs;
  const auto add_first = [&](std::initializer_list<const char*> subfolders, const char* landmark) {
    for (const fs::path& candidate : candidates) {
      for (const char* subfolder : subfolders) {
        if (is_file(candidate / subfolder / landmark)) return dirs.push_back(candidate / subfolder);
      }
    }
  };
  add_first({""}, "cuda_fp16.h");
  add_first({"cccl", ""}, "cuda/std/cstdint");
  return dirs;
}

}  // namespace kiln::cuda

#include "engine/backends/cuda/nvrtc_search.hpp"

#include <dlfcn.h>
#include <elf.h>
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

/// The version, such as 12040, of the built-ins that lie beside a library. It is 0 if there are none.
[[nodiscard]] int version_of_builtins(const fs::path& library) {
  constexpr int most_minor_versions = 16;
  std::error_code ignored;
  for (const fs::path& file : {fs::canonical(library, ignored), library}) {
    const int major = file.filename().string().find(".so.12") != npos ? 12 : 13;
    for (int minor = 0; minor < most_minor_versions; ++minor) {
      if (is_file(file.parent_path() / concat("libnvrtc-builtins.so.", major, '.', minor)))
        return major * 1'000 + minor * 10;
    }
  }
  return 0;
}

[[nodiscard]] bool is_elf(const fs::path& file) {
  std::string magic(SELFMAG, '\0');
  return std::ifstream(file, std::ios::binary).read(magic.data(), SELFMAG) && magic == ELFMAG;
}

/// A broken or partial copy is taken only if there is no other, so that the error can say what is wrong with it.
[[nodiscard]] std::optional<fs::path> search() {
  std::optional<fs::path> partial;
  for (const auto list : {loader_folders, ldconfig_folders, toolkit_folders}) {
    for (const fs::path& folder : list()) {
      for (const std::string_view name : library_names) {
        fs::path file = folder / name;
        if (!is_file(file)) continue;
        if (is_elf(file) && version_of_builtins(file) != 0) return file;
        if (!partial) partial = file;
      }
    }
  }
  return partial;
}

/// Where NVIDIA and conda, the Python wheels of CUDA 12, and Debian put the headers that go with a library.
[[nodiscard]] Paths folders_beside(const fs::path& library) {
  std::error_code ignored;
  const fs::path above = fs::canonical(library, ignored).parent_path().parent_path();
  Paths folders{above / "include"};
  for (const char* include : {"cuda_runtime/include", "cuda_cccl/include", "include"}) {
    folders.push_back(above.parent_path() / include);
  }
  return folders;
}

[[nodiscard]] ToolkitHeaders headers_for(const fs::path& library) {
  Paths candidates = folders_beside(library);
  for (const fs::path& root : toolkit_roots()) candidates.push_back(root / "include");
  return ToolkitHeaders::first_in(candidates);
}

[[nodiscard]] std::shared_ptr<const NvrtcFile> describe(const std::optional<fs::path>& path) {
  if (!path || !is_file(*path)) return nullptr;
  std::error_code ignored;
  std::string build = elf_build_id(*path);
  if (build.empty()) {
    build = concat(fs::file_size(*path, ignored), '-', fs::last_write_time(*path, ignored).time_since_epoch().count());
  }
  ToolkitHeaders headers = headers_for(*path);
  if (headers != ToolkitHeaders::first_in(folders_beside(*path)) ||
      !headers.are_of_release(version_of_builtins(*path))) {
    build += concat("-headers-", headers.digest());
  }
  return std::make_shared<NvrtcFile>(NvrtcFile{fs::absolute(*path, ignored), std::move(build), std::move(headers)});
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

}  // namespace kiln::cuda

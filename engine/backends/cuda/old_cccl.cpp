#include "engine/backends/cuda/old_cccl.hpp"

#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

namespace fs = std::filesystem;

/// Makes each quoted include name its file from the top folder.
[[nodiscard]] std::string with_whole_names(std::string text, const fs::path& cccl, const fs::path& folder) {
  constexpr std::string_view lead = "include \"";
  for (std::size_t at = text.find(lead); at != npos; at = text.find(lead, at)) {
    at += lead.size();
    const std::size_t length = text.find_first_of("\"\n", at) - at;
    const fs::path name = (folder / text.substr(at, length)).lexically_normal();
    if (std::error_code ignored; fs::is_regular_file(cccl / name, ignored)) text.replace(at, length, name.string());
  }
  return text;
}

[[nodiscard]] std::string with_host_integers(std::string text) {
  if (text.find("long long int64_t;") == npos) return text;
  for (const char* name : {"int64_t", "uint64_t"}) {
    text = replace_all(text, concat("long long ", name, ';'),
                       concat("long\n#ifndef __kiln_has_", name, "\nlong\n#endif\n", name, ';'));
  }
  return concat(text, "\n#include <__kiln_stdint_macros>\n");
}

[[nodiscard]] std::vector<source::SourceFile> read_old_cccl(const fs::path& cccl) {
  std::vector<source::SourceFile> headers;
  std::error_code error;
  if (cccl.empty() || fs::exists(cccl / "cuda/std/__cccl/version.h", error)) return headers;
  for (fs::recursive_directory_iterator file(cccl / "cuda", error), end; file != end; file.increment(error)) {
    if (!file->is_regular_file(error)) continue;
    std::ostringstream text;
    text << std::ifstream(file->path(), std::ios::binary).rdbuf();
    const fs::path name = file->path().lexically_relative(cccl);
    headers.push_back(
        {name.string(), with_host_integers(with_whole_names(std::move(text).str(), cccl, name.parent_path()))});
  }
  return headers;
}

}  // namespace

std::span<const source::SourceFile> mended_cccl_headers(const fs::path& cccl) {
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<fs::path, std::vector<source::SourceFile>>> by_folder;
  const ProcessLock lock(mutex);
  const auto [found, is_new] = by_folder.get().try_emplace(cccl);
  if (is_new) found->second = read_old_cccl(cccl);
  return found->second;
}

}  // namespace kiln::cuda

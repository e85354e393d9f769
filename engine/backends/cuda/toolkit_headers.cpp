#include "engine/backends/cuda/toolkit_headers.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <set>
#include <sstream>

#include "cache/digest.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/source/directives.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

namespace fs = std::filesystem;

/// The headers' folder may be /usr/include. What kernels take from a toolkit has a name that starts with one of these.
constexpr std::array<std::string_view, 12> toolkit_prefixes{
    "builtin_", "cooperative_groups", "crt", "cu", "device_", "driver_", "math_constants", "mma", "nv", "sm_", "thrust",
    "vector_"};

/// The value of a macro that a header defines near its start, or 0.
[[nodiscard]] int defined_number(const fs::path& header, std::string_view macro) {
  std::string text(16'384, '\0');
  std::ifstream(header, std::ios::binary).read(text.data(), std::ssize(text));
  const std::string lead = concat("#define ", macro, ' ');
  const std::size_t at = text.find(lead);
  if (at == npos) return 0;
  int number = 0;
  std::from_chars(text.data() + std::min(text.find_first_not_of(' ', at + lead.size()), text.size()),
                  text.data() + text.size(), number);
  return number;
}

/// 2008002 for CCCL 2.8.2.
[[nodiscard]] int cccl_version(const fs::path& cccl) {
  const int version = defined_number(cccl / "cuda/std/__cccl/version.h", "CCCL_VERSION");
  if (version != 0) return version;
  const int cub = defined_number(cccl / "cub/version.cuh", "CUB_VERSION");
  return cub / 100'000 * 1'000'000 + cub / 100 % 1'000 * 1'000 + cub % 100;
}

/// CUDA 13.n came with CCCL 3.n, and CUDA 12.n with CCCL 2.(n - 1). Packages of 12.0 and 12.2 have CCCL 2.n.
[[nodiscard]] bool was_released_with(int cccl, int cuda) {
  const int ahead = cccl / 1'000 - ((cuda / 1'000 - 10) * 1'000 + cuda / 10 % 100);
  if (cuda >= 13'000) return ahead == 0;
  return ahead == -1 || (ahead == 0 && (cuda == 12'000 || cuda == 12'020));
}

void list_headers(const fs::path& folder, std::set<std::string>& lines) {
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder, fs::directory_options::follow_directory_symlink, error), end;
       file != end; file.increment(error)) {
    const std::string_view name = std::string_view(file->path().native()).substr((folder / "").native().size());
    struct stat status{};
    if (std::ranges::none_of(toolkit_prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); })) {
      file.disable_recursion_pending();
    } else if (::stat(file->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      // Whole seconds, since archives and some file systems keep no more.
      lines.insert(concat(name, ' ', status.st_size, ' ', status.st_mtim.tv_sec));
    }
  }
}

}  // namespace

ToolkitHeaders ToolkitHeaders::first_in(const std::vector<fs::path>& candidates) {
  const auto first = [&](std::initializer_list<const char*> subfolders, const char* landmark) {
    for (const fs::path& candidate : candidates) {
      for (const char* subfolder : subfolders) {
        std::error_code ignored;
        if (fs::is_regular_file(candidate / subfolder / landmark, ignored)) return candidate / subfolder;
      }
    }
    return fs::path();
  };
  return {first({""}, "cuda_fp16.h"), first({"cccl", ""}, "cuda/std/cstdint")};
}

std::vector<fs::path> ToolkitHeaders::folders() const {
  std::vector<fs::path> installed{cuda, cccl};
  std::erase(installed, fs::path());
  return installed;
}

bool ToolkitHeaders::are_of_release(int cuda_version) const {
  return (cuda.empty() || defined_number(cuda / "cuda_runtime_api.h", "CUDART_VERSION") == cuda_version) &&
         (cccl.empty() || was_released_with(cccl_version(cccl), cuda_version));
}

std::string ToolkitHeaders::digest() const {
  std::set<std::string> lines;
  if (!cuda.empty()) list_headers(cuda, lines);
  if (!cccl.empty() && cccl != cuda) list_headers(cccl, lines);
  if (!cccl.empty()) lines.insert(concat(cccl_version(cccl)));
  return cache::Digest::of(join(lines, "\n")).hex();
}

std::string std_names_in_thrust(const fs::path& cccl, const std::set<std::string>& includes) {
  constexpr std::string_view lead = "std::";
  std::set<std::string> seen;
  std::set<std::string> names;
  for (std::vector<std::string> left(includes.begin(), includes.end()); !left.empty() && !cccl.empty();) {
    const std::string header = std::move(left.back());
    left.pop_back();
    if (!header.starts_with("thrust/") || !seen.insert(header).second) continue;
    std::ostringstream text;
    text << std::ifstream(cccl / header, std::ios::binary).rdbuf();
    for (const source::Include& include : source::scan_directives(text.view()).includes)
      left.push_back(include.spelling);
    const std::string code = replace_all(source::code_mask(text.view()), "cuda::std::", "");
    for (std::size_t at = code.find(lead); at != npos; at = code.find(lead, at + 1))
      names.insert(code.substr(at, source::word_end(code, at + lead.size()) - at));
  }
  return join(names, " ");
}

}  // namespace kiln::cuda

#include "engine/build/line_info.hpp"

#include <algorithm>

#include "engine/closure/leaf_source.hpp"

namespace kiln::build {
namespace {

/// A relative path is that of a file in memory.
[[nodiscard]] std::string settled_path(const std::filesystem::path& path) {
  std::error_code failed;
  const std::filesystem::path real = path.is_absolute() ? std::filesystem::weakly_canonical(path, failed) : "";
  return real.empty() ? path.lexically_normal() : real;
}

}  // namespace

std::string named_file(const Recipe& recipe) {
  const KernelSource& kernel = recipe.kernel();
  if (!recipe.spec().has_lines() || kernel.file().empty()) return "";
  // The first include folder is the file's own, as it was before any change of the working directory.
  const auto& folders = kernel.include_dirs();
  return settled_path(folders.empty() ? kernel.file() : folders.front() / kernel.file().filename());
}

std::vector<std::string> named_files(const Recipe& recipe) {
  if (!recipe.spec().has_lines()) return {};
  std::vector<std::string> paths{named_file(recipe)};
  for (const source::HeaderSet::Header& header : recipe.headers().headers()) paths.push_back(settled_path(header.path));
  return paths;
}

std::vector<backend::SourceFile> headers_to_compile(const Recipe& recipe, const source::HeaderSet& headers) {
  std::vector<backend::SourceFile> files = headers.files();
  if (!recipe.spec().has_lines()) return files;
  for (const source::HeaderSet::Header& header : headers.headers()) {
    std::ranges::find(files, header.name, &backend::SourceFile::name)
        ->text.insert(0, closure::line_marker(settled_path(header.path)));
  }
  return files;
}

}  // namespace kiln::build

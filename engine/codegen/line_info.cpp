#include "engine/codegen/line_info.hpp"

#include <algorithm>

#include "engine/codegen/leaf_source.hpp"

namespace kiln::codegen {
namespace {

/// A relative path is that of a file in memory.
[[nodiscard]] std::string settled_path(const std::filesystem::path& path) {
  std::error_code failed;
  const std::filesystem::path real = path.is_absolute() ? std::filesystem::weakly_canonical(path, failed) : "";
  return real.empty() ? path.lexically_normal() : real;
}

}  // namespace

std::string named_file(const CompileRequest& request) {
  const source::KernelSource& kernel = request.kernel();
  if (!request.spec().has_lines() || kernel.file().empty()) return "";
  // The first include folder is the file's own, as it was before any change of the working directory.
  const auto& folders = kernel.include_dirs();
  return settled_path(folders.empty() ? kernel.file() : folders.front() / kernel.file().filename());
}

std::vector<std::string> named_files(const CompileRequest& request) {
  if (!request.spec().has_lines()) return {};
  std::vector<std::string> paths{named_file(request)};
  for (const source::HeaderSet::Header& header : request.headers().headers())
    paths.push_back(settled_path(header.path));
  return paths;
}

std::vector<backend::SourceFile> headers_to_compile(const CompileRequest& request, const source::HeaderSet& headers) {
  std::vector<backend::SourceFile> files = headers.files();
  if (!request.spec().has_lines()) return files;
  for (const source::HeaderSet::Header& header : headers.headers()) {
    std::ranges::find(files, header.name, &backend::SourceFile::name)
        ->text.insert(0, line_marker(settled_path(header.path)));
  }
  return files;
}

}  // namespace kiln::codegen

#include "engine/source/memory_files.hpp"

#include <kiln/error.hpp>

#include <algorithm>

#include "engine/source/text_file.hpp"
#include "engine/support/text.hpp"

namespace kiln::source {
namespace {

constexpr std::size_t names_shown = 8;

[[nodiscard]] std::string key_of(const std::filesystem::path& path) { return path.lexically_normal().string(); }

}  // namespace

MemoryFiles::MemoryFiles(std::span<const MemoryFile> files) {
  for (const MemoryFile& file : files) {
    const std::filesystem::path name = key_of(file.name);
    if (!name.has_filename() || name == "." || name.filename() == "..") {
      throw Error(concat(in_quotes(file.name), " can't be the name of one of a kernel's files. Give a path ",
                         R"(such as "step.cu" or "grid/field.hpp")"));
    }
    if (bytes_.try_emplace(name.string(), file.bytes).first->second != file.bytes)
      throw Error(concat("two of the kernel's files are named ", in_quotes(name.string()), ", and they differ"));
  }
}

bool MemoryFiles::has_file(const std::filesystem::path& path) const { return bytes_.contains(key_of(path)); }

bool MemoryFiles::covers(const std::filesystem::path& path) const { return path.is_relative() || has_file(path); }

bool MemoryFiles::has_folder(const std::filesystem::path& folder) const {
  const std::string prefix = key_of("." / folder / "");
  return prefix == "." || std::ranges::any_of(bytes_, [&](const auto& file) { return file.first.starts_with(prefix); });
}

const std::string& MemoryFiles::bytes_of(const std::filesystem::path& path) const {
  const auto found = bytes_.find(key_of(path));
  if (found == bytes_.end()) {
    throw Error(concat(in_quotes(path.string()), " isn't among the kernel's files: ", summary(),
                       ". Add it to them, or give an absolute path for a file on disk"));
  }
  return found->second;
}

std::string MemoryFiles::read(const std::filesystem::path& path) const {
  return normalize(bytes_of(path), in_quotes(key_of(path)));
}

std::vector<MemoryFile> MemoryFiles::list() const {
  std::vector<MemoryFile> files;
  files.reserve(bytes_.size());
  for (const auto& [name, bytes] : bytes_) files.push_back({name, bytes});
  return files;
}

std::string MemoryFiles::summary() const {
  return join(bytes_, ", ", [](const auto& file) { return in_quotes(file.first); }, names_shown);
}

cache::Digest MemoryFiles::digest() const {
  std::string listing;
  for (const auto& [name, bytes] : bytes_)
    listing += concat(cache::Digest::of(name).hex(), cache::Digest::of(bytes).hex());
  return cache::Digest::of(listing);
}

}  // namespace kiln::source

#include "cache/work_folder.hpp"

#include <random>
#include <stdexcept>

namespace kiln::cache {
namespace {

constexpr const char* lock_suffix = ".lock";
constexpr const char* draft_suffix = ".draft";
/// On a file system without locks, a file this old is taken to be abandoned.
constexpr std::chrono::hours abandoned_after(1);

/// Drafts get random names, because process IDs repeat across machines and containers.
Digest random_digest() {
  std::random_device source;
  std::uniform_int_distribution<std::uint64_t> half;
  return {half(source), half(source)};
}

}  // namespace

WorkFolder::WorkFolder(const Directory& directory)
    : folder_(directory.root().make_folder("kiln.work", directory.folder_mode())), file_mode_(directory.file_mode()) {}

std::unique_ptr<LockFile> WorkFolder::lock_of(const Key& key) const {
  return std::make_unique<LockFile>(folder_, Digest::of(key.group.hex() + key.id.hex()).hex() + lock_suffix, file_mode_,
                                    LockFile::OnRelease::remove_file);
}

std::unique_ptr<LockFile> WorkFolder::write_draft(std::string_view bytes) const {
  // Another process's sweep may remove the new file in the instant before it is locked.
  for (int attempt = 0; attempt < 8; ++attempt) {
    auto draft = std::make_unique<LockFile>(folder_, random_digest().hex() + draft_suffix, file_mode_,
                                            LockFile::OnRelease::remove_file);
    if (!draft->try_acquire()) continue;
    draft->file().write_at(0, bytes);
    draft->file().flush();
    return draft;
  }
  throw std::runtime_error("new files in the cache directory keep being locked by others");
}

bool WorkFolder::remove_if_abandoned(const std::string& name) const {
  try {
    LockFile lock(folder_, name, std::nullopt, LockFile::OnRelease::keep_file);
    if (!lock.try_acquire()) return false;
    const auto age = std::chrono::system_clock::now() - lock.file().status().modified;
    return (lock.is_exclusive() || age > abandoned_after) && lock.unlink();
  } catch (const std::runtime_error&) {
    // The file is another user's, or isn't a regular file.
    return false;
  }
}

std::uint64_t WorkFolder::sweep() const {
  std::uint64_t removed = 0;
  for (const char* suffix : {lock_suffix, draft_suffix}) {
    for (const Digest& digest : digests_named(folder_, suffix)) {
      if (remove_if_abandoned(digest.hex() + suffix)) ++removed;
    }
  }
  return removed;
}

}  // namespace kiln::cache

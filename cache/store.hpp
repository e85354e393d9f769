#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/reporter.hpp"
#include "cache/work_folder.hpp"

namespace kiln::cache {

/// Decides whether a stored blob is the one wanted. An empty function accepts any blob. Throwing rejects the blob.
using Accept = std::function<bool(std::string_view blob)>;

/// The result of `Store::lock`. Unless the blob was `found`, the caller builds it, whether or not the lock is `held`.
class Claim {
 public:
  /// The accepted blob that another thread or process stored during the wait.
  [[nodiscard]] const std::optional<std::string>& found() const { return found_; }
  /// Whether this holds the key's lock, so that others wait until it is destroyed. It is false if the blob was found,
  /// the wait timed out or the directory can't be locked.
  [[nodiscard]] bool held() const { return lock_ != nullptr; }

 private:
  friend class Store;
  struct KeyLock {
    WorkFolder work;
    std::unique_ptr<LockFile> file;
  };

  std::optional<std::string> found_;
  std::unique_ptr<KeyLock> lock_;
};

/// Stores blobs (strings of bytes) on disk, one in each cache entry. Any number of threads and processes may use the
/// same directory. No call throws on failure: failures are logged. The usual sequence is:
///
///   if (auto blob = store.find(key, usable)) return *blob;
///   const Claim claim = store.lock(key, usable);
///   if (claim.found()) return *claim.found();
///   store.put(key, build());
class Store {
 public:
  /// Doesn't touch any file yet.
  explicit Store(Settings settings);

  /// Returns the first accepted blob, looking in the store's own (writable) directory and then in each read-only tier.
  /// A hit counts as a use, which delays the eviction of that cache entry.
  [[nodiscard]] std::optional<std::string> find(const Key& key, const Accept& accept = {}) const;
  /// Does the same as `find`, but a hit doesn't count as a use.
  [[nodiscard]] std::optional<std::string> peek(const Key& key, const Accept& accept = {}) const;
  /// Returns the blob in the store's own directory, which is the one that `put` would replace.
  [[nodiscard]] std::optional<std::string> peek_own(const Key& key) const;
  /// Returns the group's keys in all the directories, sorted and without duplicates. No cache entry is read.
  [[nodiscard]] std::vector<Key> list(const Digest& group) const;
  /// Returns the same keys, the most recently used first.
  [[nodiscard]] std::vector<Key> list_by_use(const Digest& group) const;

  /// Adds or replaces a cache entry, evicting others to stay within the limits. Returns false if it wasn't stored.
  bool put(const Key& key, std::string_view blob) const;

  /// Waits until it has the key's lock, or until an accepted blob appears in the store's own directory. If a holder
  /// takes longer than `lock_wait`, one waiter takes over. Nobody waits longer than three times `lock_wait`.
  [[nodiscard]] Claim lock(const Key& key, const Accept& accept) const;

 private:
  /// Whether a hit updates the time of last use, by which eviction goes.
  enum class Use : std::uint8_t { counts, ignored };
  using Visit = std::function<void(const Directory&, const std::filesystem::path&)>;

  void with_own(const Visit& visit) const;
  void with_tier(const std::filesystem::path& path, const Visit& visit) const;
  void with_each(const Visit& visit) const;
  [[nodiscard]] std::optional<std::string> search(const Key& key, const Accept& accept, Use use, bool in_tiers) const;
  [[nodiscard]] bool write(const Key& key, std::string_view bytes) const;

  // No descriptor or mutex is held between calls, so a store survives a fork and the removal of its directory.
  Settings settings_;
  mutable Reporter report_{settings_};
  mutable std::atomic<unsigned> puts_ = 0;
};

}  // namespace kiln::cache

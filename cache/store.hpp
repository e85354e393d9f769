#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/key.hpp"
#include "cache/settings.hpp"

namespace kiln::cache {

/// Says whether a sound blob is the one wanted. An empty function takes any; one that throws refuses.
using Accept = std::function<bool(std::string_view blob)>;

/// The outcome of waiting for a key. Unless it `found` the blob, the caller builds it, held or not.
class Claim {
 public:
  Claim();
  Claim(Claim&&) noexcept;
  Claim& operator=(Claim&&) noexcept;
  ~Claim();

  /// The accepted blob that someone else stored meanwhile.
  [[nodiscard]] const std::optional<std::string>& found() const { return found_; }
  /// Whether others wait until this is destroyed. False if the blob was found, the wait ran out or nothing can be
  /// locked.
  [[nodiscard]] bool held() const { return hold_ != nullptr; }

 private:
  friend class Store;
  struct Hold;

  std::optional<std::string> found_;
  std::unique_ptr<Hold> hold_;
};

/// Blobs on disk, shared by any number of threads and processes. No failure throws: the first of each kind is logged
/// as a warning, and later ones as information.
///
///   if (auto blob = store.find(key, usable)) return *blob;
///   const Claim claim = store.lock(key, usable);
///   if (claim.found()) return *claim.found();
///   store.put(key, build());
class Store {
 public:
  /// Touches no file.
  explicit Store(Settings settings);
  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();

  [[nodiscard]] const Settings& settings() const;

  /// The first accepted blob, from the store's own directory and then each tier. A hit counts as a use.
  [[nodiscard]] std::optional<std::string> find(const Key& key, const Accept& accept = {}) const;
  /// As `find`, but doesn't count as a use.
  [[nodiscard]] std::optional<std::string> peek(const Key& key, const Accept& accept = {}) const;
  /// The blob that `put` would replace.
  [[nodiscard]] std::optional<std::string> peek_own(const Key& key) const;
  /// The group's keys in all tiers, sorted, each once. No entry is read.
  [[nodiscard]] std::vector<Key> list(const Digest& group) const;
  /// The same keys, the most recently used first.
  [[nodiscard]] std::vector<Key> list_by_use(const Digest& group) const;

  /// Adds or replaces an entry, evicting others to stay within the limits. False if it wasn't stored.
  bool put(const Key& key, std::string_view blob) const;

  /// Waits to be the key's one holder. A holder that takes longer than `lock_wait` is replaced by one of those
  /// waiting, and nobody waits longer than three times that.
  [[nodiscard]] Claim lock(const Key& key) const;
  /// Also stops waiting as soon as an accepted blob is in the store's own directory.
  [[nodiscard]] Claim lock(const Key& key, const Accept& accept) const;

 private:
  class State;
  [[nodiscard]] Claim claim(const Key& key, const Accept* accept) const;

  std::unique_ptr<State> state_;
};

}  // namespace kiln::cache

#include "cache/store.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "cache/size_file.hpp"

namespace kiln::cache {
namespace {

constexpr unsigned puts_between_sweeps = 64;
constexpr int most_holders_waited_for = 3;

/// A later chdir must not move the cache.
void make_absolute(std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::path absolute = std::filesystem::absolute(path, error); !error) path = std::move(absolute);
}

}  // namespace

Store::Store(Settings settings) : settings_(std::move(settings)) {
  make_absolute(settings_.directory);
  std::ranges::for_each(settings_.read_only_tiers, make_absolute);
  settings_.lock_wait = std::min<std::chrono::milliseconds>(settings_.lock_wait, std::chrono::years(1));
}

void Store::with_own(const Visit& visit) const {
  if (settings_.directory.empty()) return;
  try {
    if (const auto own = Directory::open(settings_.directory, settings_.must_be_private))
      visit(*own, settings_.directory);
  } catch (const std::exception& error) {
    report_.directory_failed(error);
  }
}

void Store::with_tier(const std::filesystem::path& path, const Visit& visit) const {
  try {
    const auto directory = Directory::open(path);
    if (!directory) throw std::runtime_error(path.string() + " does not exist");
    visit(*directory, path);
  } catch (const std::exception& error) {
    report_.tier_failed(error);
  }
}

void Store::with_each(const Visit& visit) const {
  with_own(visit);
  for (const std::filesystem::path& path : settings_.read_only_tiers) with_tier(path, visit);
}

std::optional<std::string> Store::search(const Key& key, const Accept& accept, Use use, bool in_tiers) const {
  std::optional<std::string> blob;
  const Visit read = [&](const Directory& directory, const std::filesystem::path& path) {
    ReadResult result = directory.read(key, Depth::whole);
    if (result.condition == Condition::absent) return;
    if (result.condition != Condition::sound) return report_.entry_skipped(path, key, result);
    try {
      if (accept && !accept(result.payload)) return;
    } catch (const std::exception& error) {
      return report_.blob_refused(path, key, error);
    }
    if (use == Use::counts) result.file.touch();
    blob = std::move(result.payload);
  };
  with_own(read);
  use = Use::ignored;  // A tier is never changed.
  for (const std::filesystem::path& path : settings_.read_only_tiers) {
    if (in_tiers && !blob) with_tier(path, read);
  }
  return blob;
}

bool Store::write(const Key& key, std::string_view bytes) const {
  const Directory directory = Directory::create(settings_);
  const WorkFolder work(directory);
  if (puts_++ % puts_between_sweeps == 0) work.sweep();
  const std::unique_ptr<LockFile> draft = work.write_draft(bytes);
  if (!draft->is_exclusive()) report_.locks_unsupported();

  std::optional<SizeFile> size_file(std::in_place, directory, settings_);
  const ReadResult replaced = directory.read(key, Depth::header);
  const bool replaceable = replaced.condition != Condition::newer_format;
  if (replaceable) {
    size_file->admit(key, bytes.size(), replaced);
    draft->file().touch();
    directory.install(key, work.folder(), draft->name());
  }
  if (!size_file->commit()) {
    // This writer stalled and others took over, so their totals lack the new cache entry.
    size_file.emplace(directory, settings_);
    size_file->trim();
    (void)size_file->commit();
  }
  return replaceable;
}

std::optional<std::string> Store::find(const Key& key, const Accept& accept) const {
  return search(key, accept, Use::counts, true);
}

std::optional<std::string> Store::peek(const Key& key, const Accept& accept) const {
  return search(key, accept, Use::ignored, true);
}

std::optional<std::string> Store::peek_own(const Key& key) const { return search(key, {}, Use::ignored, false); }

std::vector<Key> Store::list(const Digest& group) const {
  std::vector<Key> keys;
  with_each([&](const Directory& directory, const auto& /*path*/) {
    std::ranges::copy(directory.keys(group), std::back_inserter(keys));
  });
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

std::vector<Key> Store::list_by_use(const Digest& group) const {
  std::vector<Key> keys = list(group);
  std::map<Key, decltype(FileStatus::modified)> last_uses;
  with_each([&](const Directory& directory, const auto& /*path*/) {
    for (const Key& key : keys) {
      if (const auto status = directory.status_of(key)) last_uses[key] = std::max(last_uses[key], status->modified);
    }
  });
  std::ranges::sort(keys, [&](const Key& one, const Key& other) { return last_uses[one] > last_uses[other]; });
  return keys;
}

bool Store::put(const Key& key, std::string_view blob) const {
  if (blob.size() > max_payload_bytes || blob.size() + entry_overhead_bytes > settings_.max_bytes) {
    report_.blob_too_large(blob.size() + entry_overhead_bytes);
    return false;
  }
  try {
    const std::string bytes = encode_entry(key, blob);
    return with_retries([&] { return write(key, bytes); });
  } catch (const std::exception& error) {
    report_.directory_failed(error);
    return false;
  }
}

Claim Store::lock(const Key& key, const Accept& accept) const {
  Claim claim;
  const auto start = std::chrono::steady_clock::now();
  const auto look = [&] {
    claim.found_ = search(key, accept, Use::ignored, false);
    return claim.found_.has_value();
  };
  try {
    with_retries([&] {
      const Directory directory = Directory::create(settings_);
      auto key_lock = std::make_unique<Claim::KeyLock>(WorkFolder(directory), nullptr);
      key_lock->file = key_lock->work.lock_of(key);
      std::optional<FileStatus> last_seen;
      const auto has_appeared = [&] {
        const std::optional<FileStatus> status = directory.status_of(key);
        return std::exchange(last_seen, status) != status && look();
      };
      const auto waited = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
      const bool acquired = key_lock->file->acquire({.stall_limit = settings_.lock_wait,
                                                     .limit = most_holders_waited_for * settings_.lock_wait - waited,
                                                     .should_stop = has_appeared,
                                                     .on_takeover = [&] { report_.holder_too_slow(key); }});
      if (claim.found_ || look()) return;
      if (!acquired) {
        report_.holder_too_slow(key);
      } else if (!key_lock->file->is_exclusive()) {
        report_.locks_unsupported();
      } else {
        claim.lock_ = std::move(key_lock);
      }
    });
  } catch (const std::exception& error) {
    report_.directory_failed(error);
    look();
  }
  return claim;
}

}  // namespace kiln::cache

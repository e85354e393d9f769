#include "cache/store.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <stdexcept>
#include <utility>

#include "cache/reporter.hpp"
#include "cache/size_file.hpp"
#include "cache/work_folder.hpp"

namespace kiln::cache {
namespace {

constexpr unsigned puts_between_sweeps = 64;
constexpr int most_holders_waited_for = 3;

/// Whether a hit updates the time of last use, by which eviction goes.
enum class Use : std::uint8_t { counts, ignored };

/// A later chdir must not move the cache.
void make_absolute(std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::path absolute = std::filesystem::absolute(path, error); !error) path = std::move(absolute);
}

}  // namespace

struct Claim::KeyLock {
  KeyLock(const Directory& directory, const Key& key) : work(directory), file(work.lock_of(key)) {}

  WorkFolder work;
  std::unique_ptr<LockFile> file;
};

Claim::Claim() = default;
Claim::Claim(Claim&&) noexcept = default;
Claim& Claim::operator=(Claim&&) noexcept = default;
Claim::~Claim() = default;

/// This holds no descriptor and no mutex between calls, so a store survives a fork and the removal of its directory.
class Store::State {
 public:
  explicit State(Settings given) : settings(std::move(given)) {
    make_absolute(settings.directory);
    std::ranges::for_each(settings.read_only_tiers, make_absolute);
    settings.lock_wait = std::min<std::chrono::milliseconds>(settings.lock_wait, std::chrono::years(1));
  }

  void with_own(const std::invocable<const Directory&> auto& visit) {
    if (settings.directory.empty()) return;
    try {
      if (const auto directory = Directory::open(settings.directory, settings.must_be_private)) visit(*directory);
    } catch (const std::exception& error) {
      report.directory_failed(error);
    }
  }

  void with_tier(const std::filesystem::path& path, const std::invocable<const Directory&> auto& visit) {
    try {
      const auto directory = Directory::open(path);
      if (!directory) throw std::runtime_error(path.string() + " does not exist");
      visit(*directory);
    } catch (const std::exception& error) {
      report.tier_failed(error);
    }
  }

  void with_each(const std::invocable<const Directory&> auto& visit) {
    with_own(visit);
    for (const std::filesystem::path& path : settings.read_only_tiers) with_tier(path, visit);
  }

  std::optional<std::string> find_own(const Key& key, const Accept& accept, Use use) {
    std::optional<std::string> blob;
    with_own([&](const Directory& own) { blob = read(own, settings.directory, key, accept, use); });
    return blob;
  }

  std::optional<std::string> find(const Key& key, const Accept& accept, Use use) {
    std::optional<std::string> blob = find_own(key, accept, use);
    for (const std::filesystem::path& path : settings.read_only_tiers) {
      if (blob) break;
      with_tier(path, [&](const Directory& tier) { blob = read(tier, path, key, accept, Use::ignored); });
    }
    return blob;
  }

  bool write(const Key& key, std::string_view bytes) {
    const Directory directory = Directory::create(settings);
    const WorkFolder work(directory);
    if (puts_++ % puts_between_sweeps == 0) work.sweep();
    const std::unique_ptr<LockFile> draft = work.write_draft(bytes);
    if (!draft->is_exclusive()) report.locks_unsupported();

    std::optional<SizeFile> size_file(std::in_place, directory, settings);
    const ReadResult replaced = directory.read(key, Depth::header);
    const bool replaceable = replaced.condition != Condition::newer_format;
    if (replaceable) {
      size_file->admit(key, bytes.size(), replaced);
      draft->file().touch();
      directory.install(key, work.folder(), draft->name());
    }
    if (!size_file->commit()) {
      // This writer stalled and others took over, so their totals lack the new cache entry.
      size_file.emplace(directory, settings);
      size_file->trim();
      (void)size_file->commit();
    }
    return replaceable;
  }

  Settings settings;
  Reporter report{settings};

 private:
  std::optional<std::string> read(const Directory& directory, const std::filesystem::path& path, const Key& key,
                                  const Accept& accept, Use use) {
    ReadResult result = directory.read(key, Depth::whole);
    if (result.condition != Condition::sound) {
      if (result.condition != Condition::absent) report.entry_skipped(path, key, result);
      return std::nullopt;
    }
    try {
      if (accept && !accept(result.payload)) return std::nullopt;
    } catch (const std::exception& error) {
      report.blob_refused(path, key, error);
      return std::nullopt;
    }
    if (use == Use::counts) result.file.touch();
    return std::move(result.payload);
  }

  std::atomic<unsigned> puts_ = 0;
};

Store::Store(Settings settings) : state_(std::make_unique<State>(std::move(settings))) {}
Store::~Store() = default;

const Settings& Store::settings() const { return state_->settings; }

std::optional<std::string> Store::find(const Key& key, const Accept& accept) const {
  return state_->find(key, accept, Use::counts);
}

std::optional<std::string> Store::peek(const Key& key, const Accept& accept) const {
  return state_->find(key, accept, Use::ignored);
}

std::optional<std::string> Store::peek_own(const Key& key) const { return state_->find_own(key, {}, Use::ignored); }

std::vector<Key> Store::list(const Digest& group) const {
  std::vector<Key> keys;
  state_->with_each(
      [&](const Directory& directory) { std::ranges::copy(directory.keys(group), std::back_inserter(keys)); });
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

std::vector<Key> Store::list_by_use(const Digest& group) const {
  std::vector<Key> keys = list(group);
  std::map<Key, decltype(FileStatus::modified)> last_uses;
  state_->with_each([&](const Directory& directory) {
    for (const Key& key : keys) {
      if (const auto status = directory.status_of(key)) last_uses[key] = std::max(last_uses[key], status->modified);
    }
  });
  std::ranges::sort(keys, [&](const Key& one, const Key& other) { return last_uses[one] > last_uses[other]; });
  return keys;
}

bool Store::put(const Key& key, std::string_view blob) const {
  if (blob.size() > max_payload_bytes || blob.size() + entry_overhead_bytes > settings().max_bytes) {
    state_->report.blob_too_large(blob.size() + entry_overhead_bytes);
    return false;
  }
  try {
    const std::string bytes = encode_entry(key, blob);
    return with_retries([&] { return state_->write(key, bytes); });
  } catch (const std::exception& error) {
    state_->report.directory_failed(error);
    return false;
  }
}

Claim Store::lock(const Key& key, const Accept& accept) const {
  Claim claim;
  const auto start = std::chrono::steady_clock::now();
  const auto look = [&] {
    claim.found_ = state_->find_own(key, accept, Use::ignored);
    return claim.found_.has_value();
  };
  try {
    with_retries([&] {
      const Directory directory = Directory::create(settings());
      auto key_lock = std::make_unique<Claim::KeyLock>(directory, key);
      std::optional<FileStatus> last_seen;
      const auto has_appeared = [&] {
        const std::optional<FileStatus> status = directory.status_of(key);
        return std::exchange(last_seen, status) != status && look();
      };
      const auto waited = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
      const bool acquired = key_lock->file->acquire({.stall_limit = settings().lock_wait,
                                                     .limit = most_holders_waited_for * settings().lock_wait - waited,
                                                     .should_stop = has_appeared,
                                                     .on_takeover = [&] { state_->report.holder_too_slow(key); }});
      if (claim.found_ || look()) return;
      if (!acquired) {
        state_->report.holder_too_slow(key);
      } else if (!key_lock->file->is_exclusive()) {
        state_->report.locks_unsupported();
      } else {
        claim.lock_ = std::move(key_lock);
      }
    });
  } catch (const std::exception& error) {
    state_->report.directory_failed(error);
    look();
  }
  return claim;
}

}  // namespace kiln::cache

#include "cache/ledger.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>

namespace kiln::cache {
namespace {

using namespace std::chrono_literals;

/// A writer holds the ledger for a few system calls, or else shows life at each heartbeat.
constexpr std::chrono::milliseconds heartbeat = 20ms;
constexpr std::chrono::milliseconds longest_patience = 2s;
constexpr std::chrono::milliseconds longest_wait = 10s;
constexpr std::uint64_t fewest_puts_between_counts = 256;

template <class T>
  requires std::has_unique_object_representations_v<T>
std::span<char> bytes_of(T* first, std::size_t count = 1) {
  return {reinterpret_cast<char*>(first), count * sizeof(T)};
}

std::string_view text_of(std::span<char> bytes) { return {bytes.data(), bytes.size()}; }

std::int64_t last_used(const FileStatus& status) { return status.modified.time_since_epoch().count(); }

void subtract(Usage& usage, std::uint64_t entry_bytes) {
  usage.entries -= std::min<std::uint64_t>(usage.entries, 1);
  usage.bytes -= std::min(usage.bytes, entry_bytes);
}

}  // namespace

Ledger::Ledger(const Directory& directory, const Settings& settings)
    : directory_(directory),
      settings_(settings),
      lock_(directory.root(), "kiln.ledger", directory.file_mode(), FileLock::OnRelease::keep_file) {
  if (!lock_.acquire(
          {.patience = std::clamp(settings.lock_wait, 5 * heartbeat, longest_patience), .limit = longest_wait})) {
    throw std::runtime_error("other processes kept " + settings.directory.string() + " busy for too long");
  }
  Header header;
  if (lock_.file().read_at(0, bytes_of(&header)) < sizeof header) return;
  if (header.checksum == Digest::of(text_of(bytes_of(&header.totals)))) totals_ = header.totals;
  // Void until the commit, in case this process is killed between changing an entry and the totals.
  header = {};
  lock_.file().write_at(0, text_of(bytes_of(&header)));
}

void Ledger::admit(const Key& key, std::uint64_t bytes, const Reading& replaced) {
  incoming_ = key;
  if (replaced.is_counted()) subtract(totals_.usage, replaced.status.bytes);
  if (totals_.puts_until_count == 0) count();
  make_room({1, bytes});
  --totals_.puts_until_count;
  ++totals_.usage.entries;
  totals_.usage.bytes += bytes;
}

Usage Ledger::trim() {
  count();
  return make_room({});
}

bool Ledger::commit() {
  if (counted_) {
    lock_.file().write_at(sizeof(Header), text_of(bytes_of(counted_->data(), counted_->size())));
    if (const std::uint64_t size = sizeof(Header) + counted_->size() * sizeof(Candidate);
        lock_.file().status().bytes > size) {
      lock_.file().resize(size);
    }
  }
  Header header{totals_, Digest::of(text_of(bytes_of(&totals_)))};
  lock_.file().write_at(0, text_of(bytes_of(&header)));
  return lock_.is_current();
}

void Ledger::keep_alive() {
  if (const auto now = std::chrono::steady_clock::now(); now - last_sign_of_life_ >= heartbeat) {
    last_sign_of_life_ = now;
    lock_.file().touch();
  }
}

void Ledger::count() {
  std::vector<Candidate>& order = counted_.emplace();
  totals_ = {};
  directory_.for_each(Depth::header, [&](const Key& key, const Reading& reading) {
    keep_alive();
    if (!reading.is_counted() || key == incoming_) return;
    order.push_back({key, last_used(reading.status)});
    totals_.usage.bytes += reading.status.bytes;
  });
  std::ranges::sort(order, {}, &Candidate::last_used);
  totals_.usage.entries = totals_.end = order.size();
  totals_.puts_until_count = std::max(totals_.end, fewest_puts_between_counts);
}

std::optional<Ledger::Candidate> Ledger::next_candidate() {
  if (totals_.next >= totals_.end) return std::nullopt;
  const std::uint64_t index = totals_.next++;
  if (counted_) return (*counted_)[index];
  Candidate candidate;
  if (lock_.file().read_at(sizeof(Header) + index * sizeof candidate, bytes_of(&candidate)) < sizeof candidate) {
    return std::nullopt;
  }
  return candidate;
}

Usage Ledger::make_room(const Usage& wanted) {
  Usage evicted;
  std::string obstacle = "the limits leave no room";
  while (totals_.usage.entries + wanted.entries > settings_.max_entries ||
         totals_.usage.bytes + wanted.bytes > settings_.max_bytes) {
    keep_alive();
    const std::optional<Candidate> candidate = next_candidate();
    if (!candidate && counted_) throw std::runtime_error(obstacle);
    if (candidate && candidate->key == incoming_) continue;
    const std::optional<FileStatus> status = candidate ? directory_.status_of(candidate->key) : std::nullopt;
    if (!status || !status->is_regular()) {
      // The order has run out, or files were removed by hand.
      if (!counted_) count();
      continue;
    }
    // An order made just now is followed as it is, or a busy reader could keep every entry from eviction.
    if (!counted_ && last_used(*status) != candidate->last_used) continue;
    try {
      with_retries([&] { directory_.remove(candidate->key); });
    } catch (const std::system_error& error) {
      obstacle = error.what();
      continue;
    }
    subtract(totals_.usage, status->bytes);
    ++evicted.entries;
    evicted.bytes += status->bytes;
  }
  return evicted;
}

}  // namespace kiln::cache

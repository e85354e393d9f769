#include "engine/runtime/launch_cache.hpp"

#include <algorithm>

namespace kiln::runtime {
namespace {

/// Each comparison that fails runs the adapt rules again, so after this many the arguments are flattened in full.
constexpr std::size_t max_comparisons = 8;
/// For one variant. Each copy holds one state of a closure whose buffers or tables take turns.
constexpr std::size_t max_copies = 4;
/// A larger spill has one copy: sending what changed costs less than a second copy of it all.
constexpr std::size_t max_repeated_bytes = std::size_t{256} * 1024;
/// Bounds the host memory of all recent launches together.
constexpr std::size_t max_recent_words = std::size_t{4} << 20U;
constexpr std::size_t min_recent = 2;

/// Locks a launch cache, and throws where a thread would otherwise wait for itself.
class LaunchLock {
 public:
  LaunchLock(Mutex& mutex, std::atomic<std::thread::id>& holder) : lock_(mutex, std::try_to_lock), holder_(holder) {
    if (!lock_) {
      mutex.require_living_holder();
      Log::refuse_wait_in_callback();
      if (holder == std::this_thread::get_id())
        throw Error("an adapt rule launched the kernel whose arguments it was flattening");
      lock_.lock();
    }
    holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  ~LaunchLock() { holder_.store({}, std::memory_order_relaxed); }

 private:
  std::unique_lock<Mutex> lock_;
  std::atomic<std::thread::id>& holder_;
};

/// Whether the arguments in `current` differ from those that `earlier` last launched with, in a bit that `mask` sets.
[[nodiscard]] bool differ(const arguments::ArgumentRecording& current, const arguments::ArgumentRecording& earlier,
                          std::span<const Word> mask) {
  return &current == &earlier ? current.changed_in(mask)
                              : !arguments::agree(current.words().data(), earlier.words().data(), mask);
}

}  // namespace

inline LaunchCache::RecentLaunch* LaunchCache::compare(detail::Arguments arguments) {
  if (expected_ < recent_.size() && buffer_.compare(arguments, recent_[expected_]->recording)) [[likely]]
    return recent_[expected_].get();
  for (std::size_t i = 0; i < std::min(recent_.size(), max_comparisons); ++i) {
    if (i != expected_ && buffer_.compare(arguments, recent_[i]->recording)) return recent_[i].get();
  }
  return nullptr;
}

inline void LaunchCache::move_to_front(const RecentLaunch& launch) {
  for (expected_ = 0; recent_.front().get() != &launch;) recent_.front().swap(recent_[++expected_]);
}

inline void LaunchCache::run(const Range& range, const ResultAddresses& results, detail::Arguments arguments) {
  const backend::LaunchForm form = form_of(range, results.code);
  RecentLaunch* const compared = compare(arguments);
  RecentLaunch* launch = compared;
  const std::size_t known = recent_.size();
  try {
    if (compared == nullptr) {
      Recording& flattened = buffer_.flatten(arguments);
      flattened.complete_baseline();
      launch = &find_or_add(form, range, flattened);
    } else if (compared->dispatch->form() != form || !compared->has_spill_on_device() ||
               compared->recording.changed_in(compared->dispatch->program().signature_and_spill)) {
      launch = &find_or_add(form, range, compared->recording);
    } else {
      update(*compared, compared->recording, range);
    }
  } catch (...) {
    for (const std::unique_ptr<RecentLaunch>& recent : recent_) recent->recording.undo_changes();
    throw;
  }
  launch->recording.keep_changes();
  if (compared != nullptr && compared != launch) compared->recording.undo_changes();
  move_to_front(*launch);
  if (recent_.size() != known) [[unlikely]]
    forget_oldest();

  launch->dispatch->pack_params(launch->recording.words().data(), *launch->copy);
  launch->dispatch->launch(*launch->copy, stream_.queue(), range, stream_.queue().workspace(), results.addresses());
  kernel_.services().launches.fetch_add(1, std::memory_order_relaxed);
}

void LaunchCache::launch(const Range& range, const ResultAddresses& results, detail::Arguments arguments) {
  const LaunchLock lock(mutex_, holder_);
  run(range, results, arguments);
}

void LaunchCache::reduce_to_host(const Range& range, std::uint64_t code, std::span<detail::Total> totals,
                                 detail::Arguments arguments) {
  const LaunchLock lock(mutex_, holder_);
  if (!host_results_) {
    host_results_ =
        stream_.hardware().backend->allocate(detail::max_reductions * sizeof(Word), backend::MemoryKind::pinned);
  }
  ResultAddresses results{code, totals.size()};
  for (std::size_t i = 0; i < totals.size(); ++i) {
    // Each result starts as the reduction's identity, which is what a dry run returns.
    results.to[i] = std::memcpy(host_results_.get() + i * sizeof(Word), &totals[i].bits, sizeof(Word));
  }
  kernel_.naming_errors([&] { run(range, results, arguments); });
  stream_.queue().synchronize();
  for (std::size_t i = 0; i < totals.size(); ++i) std::memcpy(&totals[i].bits, results.to[i], sizeof(Word));
}

LaunchCache::RecentLaunch& LaunchCache::find_or_add(const backend::LaunchForm& form, const Range& range,
                                                    const Recording& current) {
  RecentLaunch* launch = nullptr;
  RecentLaunch* oldest = nullptr;
  std::size_t alike = 0;
  for (const std::unique_ptr<RecentLaunch>& recent : recent_) {
    const layout::PackProgram& program = recent->dispatch->program();
    if (recent->dispatch->form() != form || program.signature.size() != current.words().size()) continue;
    if (recent->has_spill_on_device() && !differ(current, recent->recording, program.signature_and_spill)) {
      update(*recent, current, range);
      return *recent;
    }
    if (launch != nullptr ? recent->dispatch != launch->dispatch
                          : differ(current, recent->recording, program.signature))
      continue;
    if (launch == nullptr || &recent->recording == &current) launch = recent.get();
    oldest = recent.get();
    ++alike;
  }

  // A changed value is sent to the copy that exists. But time stepping swaps buffers and tables back and forth, so
  // each such state gets a copy of its own, and from then on nothing is sent.
  const Word* words = current.words().data();
  if (launch == nullptr) {
    arguments::ValueTree values(current.words());
    launch = &add(std::make_shared<Dispatch>(kernel_, stream_.hardware(), form, values), current, range);
  } else if (const layout::PackProgram& program = launch->dispatch->program();
             program.spill_bytes() > max_repeated_bytes ||
             !(differ(current, launch->recording, program.spilled_addresses) || program.has_returning_table(words))) {
    update(*launch, current, range);
  } else if (alike < max_copies) {
    launch = &add(launch->dispatch, current, range);
  } else {
    update(*(launch = oldest), current, range);
  }

  if (!launch->copy) launch->copy = copy_for(*launch->dispatch, alike != 0);
  kernel_.services().uploaded_bytes += launch->copy->fill(launch->dispatch->program(), words, &stream_.queue());
  return *launch;
}

inline void LaunchCache::update(RecentLaunch& launch, const Recording& current, const Range& range) {
  Recording& recording = launch.recording;
  if (&recording == &current || recording.update_from(current)) {
    launch.dispatch->check(current.words().data(), range, [&](std::size_t position, std::size_t count) {
      return recording.changed_at(position, count);
    });
  } else {
    // Different host types can give equal words and different baselines.
    launch.dispatch->check(current.words().data(), range);
    recording = Recording(current);
    recording.keep_changes();
  }
}

LaunchCache::RecentLaunch& LaunchCache::add(std::shared_ptr<Dispatch> dispatch, const Recording& current,
                                            const Range& range) {
  dispatch->check(current.words().data(), range);
  RecentLaunch& added = *recent_.emplace_back(std::make_unique<RecentLaunch>(current, std::move(dispatch)));
  added.recording.keep_changes();
  return added;
}

/// `recurs` says that the signature has been launched before. If it hasn't, it may never be again, as when a vector
/// grows at each step. It then takes over the newest copy, where the tables that didn't move are still in place.
std::unique_ptr<DeviceCopy> LaunchCache::copy_for(const Dispatch& dispatch, bool recurs) {
  std::vector<RecentLaunch*> owners;
  for (const std::unique_ptr<RecentLaunch>& recent : recent_) {
    if (recent->copy && recent->dispatch->variant() == dispatch.variant()) owners.push_back(recent.get());
  }
  const std::size_t bytes = dispatch.program().spill_bytes();
  if (owners.empty() || bytes == 0 || (recurs && bytes <= max_repeated_bytes && owners.size() < max_copies))
    return dispatch.new_device_copy();
  return std::move((recurs ? owners.back() : owners.front())->copy);
}

void LaunchCache::forget_oldest() {
  std::size_t kept = 0;
  for (std::size_t words = 0; kept < recent_.size(); ++kept) {
    words += recent_[kept]->recording.words().size();
    if (kept >= max_copies && kept >= kernel_.variant_budget()) break;
    if (kept >= min_recent && words > max_recent_words) break;
  }
  recent_.resize(kept);
}

}  // namespace kiln::runtime

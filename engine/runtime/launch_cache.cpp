#include "engine/runtime/launch_cache.hpp"

#include <algorithm>

namespace kiln::runtime {
namespace {

/// Routes hold a few copies of their walk, so very long ones are kept in smaller numbers.
constexpr std::size_t max_route_words = std::size_t{4} << 20U;
constexpr std::size_t min_routes = 2;

/// Marks the thread that holds a site, so that it isn't left waiting for itself.
class Occupant {
 public:
  Occupant(Mutex& mutex, std::atomic<std::thread::id>& id) : lock_(mutex, std::try_to_lock), id_(id) {
    if (!lock_) {
      mutex.require_living_holder();
      Log::refuse_wait_in_callback();
      if (id == std::this_thread::get_id())
        throw Error("an adapt rule launched the kernel whose arguments it was flattening");
      lock_.lock();
    }
    id_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  Occupant(const Occupant&) = delete;
  Occupant& operator=(const Occupant&) = delete;
  ~Occupant() { id_.store({}, std::memory_order_relaxed); }

 private:
  std::unique_lock<Mutex> lock_;
  std::atomic<std::thread::id>& id_;
};

}  // namespace

inline void LaunchCache::note_use(const DeviceCopy& resident) {
  age_ = 0;
  std::uintptr_t moved = detail::address_word(&resident);
  for (std::size_t i = 0; i < recent_.size(); ++i) {
    std::swap(moved, recent_[i]);
    if (moved == recent_.front()) {
      age_ = i;
      return;
    }
  }
  walk_.prepare_traces(recent_.size() - static_cast<std::size_t>(std::ranges::count(recent_, 0)));
}

inline void LaunchCache::run(const Range& range, std::uint64_t reductions, std::span<void* const> results,
                             detail::Arguments arguments) {
  const backend::LaunchForm form = form_of(range, reductions);
  walk_.skim_or_walk(arguments, age_);
  const Word* words = walk_.words().data();
  auto [route, resident] = match(form, walk_.words());
  if (route == nullptr) [[unlikely]]
    route = &add_route(form, walk_.words());

  Dispatch& binding = route->binding;
  binding.check(words, range);
  if (resident == nullptr) {
    resident = &route->residency->make_room(binding.packing(), walk_.trace());
    kernel_.services().uploaded_bytes += resident->fill(binding.packing(), words, &stream_.queue());
  }
  note_use(*resident);
  binding.pack_params(words, *resident);
  binding.launch(*resident, stream_.queue(), range, stream_.queue().workspace(), results);
  kernel_.services().launches.fetch_add(1, std::memory_order_relaxed);
}

void LaunchCache::launch(const Range& range, detail::Arguments arguments) {
  const Occupant occupant(mutex_, walker_);
  run(range, 0, {}, arguments);
}

void LaunchCache::reduce(const Range& range, const Targets& targets, detail::Arguments arguments) {
  const Occupant occupant(mutex_, walker_);
  run(range, targets.code, targets.addresses(), arguments);
}

void LaunchCache::reduce_to_host(const Range& range, std::uint64_t code, std::span<detail::Total> totals,
                                 detail::Arguments arguments) {
  const Occupant occupant(mutex_, walker_);
  if (!host_results_) {
    host_results_ =
        stream_.hardware().backend->allocate(detail::max_reductions * sizeof(Word), backend::MemoryKind::pinned);
  }
  Targets targets{code, totals.size()};
  for (std::size_t i = 0; i < totals.size(); ++i) {
    // The identity, for a dry run.
    targets.to[i] = std::memcpy(host_results_.get() + i * sizeof(Word), &totals[i].bits, sizeof(Word));
  }
  kernel_.naming_errors([&] { run(range, code, targets.addresses(), arguments); });
  stream_.queue().synchronize();
  for (std::size_t i = 0; i < totals.size(); ++i) std::memcpy(&totals[i].bits, targets.to[i], sizeof(Word));
}

LaunchCache::Match LaunchCache::match(const backend::LaunchForm& form, std::span<const Word> words) {
  for (auto candidate = routes_.begin(); candidate != routes_.end(); ++candidate) {
    Route& route = **candidate;
    if (route.binding.word_count() != words.size() || route.form != form) continue;
    // One pass settles both the signature and the spill of an unchanged closure.
    DeviceCopy* resident = route.residency->find(route.binding.packing(), walk_.trace());
    if (resident == nullptr && !route.binding.has_signature(words.data())) continue;
    if (candidate != routes_.begin()) std::rotate(routes_.begin(), candidate, candidate + 1);
    return {&route, resident};
  }
  return {};
}

LaunchCache::Route& LaunchCache::add_route(const backend::LaunchForm& form, std::span<const Word> words) {
  arguments::ValueTree values(words);
  auto route = std::make_unique<Route>(Route{form, Dispatch(kernel_, stream_.hardware(), form, values), nullptr});
  const std::shared_ptr<Variant>& variant = route->binding.variant();
  const auto sibling =
      std::ranges::find_if(routes_, [&](const auto& other) { return other->binding.variant() == variant; });
  route->residency = sibling != routes_.end() ? (*sibling)->residency
                                              : std::make_shared<DeviceCopies>(variant, stream_.hardware().backend);
  routes_.insert(routes_.begin(), std::move(route));

  std::size_t kept = 0;
  for (std::size_t total = 0; kept < routes_.size(); ++kept) {
    total += routes_[kept]->binding.word_count();
    if (kept >= min_routes && (kept >= kernel_.variant_budget() || total > max_route_words)) break;
  }
  routes_.resize(kept);
  return *routes_.front();
}

}  // namespace kiln::runtime

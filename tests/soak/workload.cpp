#include "tests/soak/workload.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace kiln::soak {
namespace {

constexpr std::size_t variants_in_family = 50;
constexpr std::array<std::size_t, 3> table_lengths{400, 9000, 8};
/// This is coprime to the number of table lengths, so that closures of each size get unloaded.
constexpr std::size_t over_budget_every = 8;
constexpr std::size_t small_budget = 8;
constexpr std::size_t lanes = 4;

constexpr std::string_view add_source = R"(
void add(kiln::index i, auto totals, auto variant, const auto& table) {
  totals[variant * LANES + i] += FAMILY + table.back();
})";

}  // namespace

std::vector<Family> make_families(const Engine& engine, std::size_t variants) {
  std::vector<Family> families;
  for (std::size_t first = 0; first < variants; first += variants_in_family) {
    const std::size_t number = families.size();
    const KernelOptions options{.defines = {{"FAMILY", std::to_string(first)}, {"LANES", std::to_string(lanes)}},
                                .demote = false,
                                .variant_budget = number % over_budget_every == 0 ? small_budget : variants_in_family};
    families.push_back({engine.kernel(add_source, "add", options), first,
                        std::min(variants_in_family, variants - first), table_lengths[number % table_lengths.size()]});
  }
  return families;
}

Worker::Worker(const Device& device, std::vector<Family> families, std::size_t all_variants)
    : device_(device),
      stream_(device.new_stream()),
      families_(std::move(families)),
      totals_(device.zeros<std::int64_t>(all_variants * lanes)),
      expected_(totals_.size()) {}

std::size_t Worker::variants() const {
  std::size_t count = 0;
  for (const Family& family : families_) count += family.variants;
  return count;
}

void Worker::run_round(std::size_t repeats) {
  for (const Family& family : families_) {
    std::vector<std::int64_t> table(family.table_length);
    for (std::size_t variant = family.first_variant; variant < family.first_variant + family.variants; ++variant) {
      for (std::size_t n = 0; n < repeats; ++n) {
        table.back() = ++step_;
        family.kernel(stream_, range(lanes), totals_, fold(variant), table);
        for (std::size_t lane = 0; lane < lanes; ++lane)
          expected_[variant * lanes + lane] += static_cast<std::int64_t>(family.first_variant) + step_;
      }
    }
    launch_with_new_handles(family);
  }
  if (totals_.download() != expected_) throw std::runtime_error("the launches added up to the wrong totals");
}

/// Makes and drops a stream, a buffer and a bound launch, so that a leak of any of them shows too.
void Worker::launch_with_new_handles(const Family& family) {
  const Stream stream = device_.new_stream();
  const auto totals = device_.zeros<std::int64_t>(totals_.size());
  const std::vector<std::int64_t> table(family.table_length, step_);
  family.kernel(stream, range(lanes), totals, fold(family.first_variant), table);
  family.kernel.bind(stream, range(lanes), totals, fold(family.first_variant), table)();
  std::array<std::int64_t, 1> total{};
  stream.copy(total, totals.subspan(family.first_variant * lanes, 1));
  stream.synchronize();
  if (total[0] != 2 * (static_cast<std::int64_t>(family.first_variant) + step_))
    throw std::runtime_error("launches on a new stream added up to the wrong total");
}

}  // namespace kiln::soak

#pragma once

#include <kiln/kiln.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace kiln::soak {

/// A kernel, and the variants of it that are launched.
struct Family {
  Kernel kernel;
  std::size_t first_variant = 0;
  std::size_t variants = 0;
  std::size_t table_length = 0;
};

/// The closures of the families lie in constant, global and parameter space in turn. Some have more variants than their
/// budget keeps, so each round unloads those and loads them again.
[[nodiscard]] std::vector<Family> make_families(const Engine& engine, std::size_t variants);

/// What one thread launches, on a stream of its own, and what that must add up to.
class Worker {
 public:
  Worker(const Device& device, std::vector<Family> families, std::size_t all_variants);

  [[nodiscard]] std::size_t variants() const;
  /// Launches each variant `repeats` times. Throws if a result is wrong.
  void run_round(std::size_t repeats);

 private:
  void launch_with_new_handles(const Family& family);

  Device device_;
  Stream stream_;
  std::vector<Family> families_;
  Buffer<std::int64_t> totals_;
  std::vector<std::int64_t> expected_;
  std::int64_t step_ = 0;
};

}  // namespace kiln::soak

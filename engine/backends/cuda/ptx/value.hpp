#pragma once

#include <map>
#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// How much a value differs among the threads of a warp. The analysis only ever raises it.
enum class Variance : std::uint8_t {
  unset,
  fixed,    ///< The same in every thread, every time that it is computed.
  uniform,  ///< The same in the threads that compute it together.
  divergent,
};

/// A set of the objects that an address may lie in, as numbered by a Lattice.
enum class Targets : Index { nothing };

/// The object that stands for all memory that is neither a symbol in question nor a thread's own.
inline constexpr Index heap = 0;

struct Value {
  Variance variance = Variance::unset;
  bool exact = false;  ///< `offset` holds the number, or the place within the target.
  Targets targets = Targets::nothing;
  std::int64_t offset = 0;

  [[nodiscard]] bool unset() const { return variance == Variance::unset; }
  [[nodiscard]] bool divergent() const { return variance == Variance::divergent; }
  [[nodiscard]] bool constant() const { return exact && variance == Variance::fixed; }
  [[nodiscard]] bool number() const { return constant() && targets == Targets::nothing; }
  [[nodiscard]] Value at_least(Variance floor) const;
  [[nodiscard]] Value inexact() const { return {variance, false, targets}; }
  [[nodiscard]] Value displaced(std::int64_t bytes) const;

  friend bool operator==(const Value&, const Value&) = default;
};

/// Combines values, and owns their sets of targets.
class Lattice {
 public:
  explicit Lattice(Budget& budget) : budget_(budget) { intern({}); }

  [[nodiscard]] const std::vector<Index>& objects(Targets targets) const { return *sets_[static_cast<Index>(targets)]; }
  [[nodiscard]] Targets only(Index object) { return intern({object}); }
  [[nodiscard]] Targets unite(Targets a, Targets b);

  /// One of two values, picked by something of variance `chooser`.
  [[nodiscard]] Value either(const Value& a, const Value& b, Variance chooser = Variance::fixed);
  /// Some function of both.
  [[nodiscard]] Value mix(const Value& a, const Value& b);
  [[nodiscard]] Value sum(const Value& a, const Value& b);

 private:
  Targets intern(std::vector<Index> sorted);

  Budget& budget_;
  std::map<std::vector<Index>, Targets> ids_;
  std::vector<const std::vector<Index>*> sets_;
};

}  // namespace kiln::cuda::ptx

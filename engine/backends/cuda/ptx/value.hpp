#pragma once

#include <map>
#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// How much a value differs among the threads of a warp, from least to most. The analysis only ever raises it.
enum class Variance : std::uint8_t {
  unset,      ///< Not computed yet: the bottom of the lattice.
  invariant,  ///< The same in every thread, every time that it is computed.
  uniform,    ///< The same in the threads that compute it together.
  divergent,  ///< It may differ from thread to thread.
};

/// A points-to set: the objects that an address may lie in. It is an index into the sets that a Lattice owns.
enum class PointsTo : Index { nothing };

/// The object that stands for all memory that is neither one of the tables in question nor on a thread's stack.
inline constexpr Index heap = 0;

/// What the analysis knows of a register, or of bytes in memory.
struct Value {
  Variance variance = Variance::unset;
  bool exact = false;  ///< `offset` is known. It is the number itself, or the offset within the object pointed to.
  PointsTo points_to = PointsTo::nothing;
  std::int64_t offset = 0;

  [[nodiscard]] bool unset() const { return variance == Variance::unset; }
  [[nodiscard]] bool divergent() const { return variance == Variance::divergent; }
  [[nodiscard]] bool constant() const { return exact && variance == Variance::invariant; }
  [[nodiscard]] bool number() const { return constant() && points_to == PointsTo::nothing; }
  [[nodiscard]] Value at_least(Variance floor) const;
  [[nodiscard]] Value inexact() const { return {variance, false, points_to}; }
  [[nodiscard]] Value displaced(std::int64_t bytes) const;

  friend bool operator==(const Value&, const Value&) = default;
};

/// Combines values, and owns their points-to sets.
class Lattice {
 public:
  explicit Lattice(Budget& budget) : budget_(budget) { intern({}); }

  [[nodiscard]] const std::vector<Index>& objects(PointsTo targets) const {
    return *sets_[static_cast<Index>(targets)];
  }
  [[nodiscard]] PointsTo only(Index object) { return intern({object}); }
  [[nodiscard]] PointsTo unite(PointsTo a, PointsTo b);

  /// The join of two values: one or the other, as picked by a condition whose variance is `selector`.
  [[nodiscard]] Value join(const Value& a, const Value& b, Variance selector = Variance::invariant);
  /// The result of an unknown function of both values.
  [[nodiscard]] Value combine(const Value& a, const Value& b);
  /// The sum of both values, which stays exact if one is a known number.
  [[nodiscard]] Value sum(const Value& a, const Value& b);

 private:
  PointsTo intern(std::vector<Index> sorted);

  Budget& budget_;
  std::map<std::vector<Index>, PointsTo> ids_;
  std::vector<const std::vector<Index>*> sets_;
};

}  // namespace kiln::cuda::ptx

#pragma once

#include <kiln/export.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace kiln {

/// A position in a range, on the host and in kernels.
using index = std::int64_t;

/// The positions from `begin` up to, and without, `end`.
struct Interval {
  index begin = 0;
  index end = 0;
};

namespace detail {
[[noreturn]] KILN_API void refuse_count(bool negative, std::uint64_t bits);

template <std::integral Count>
[[nodiscard]] constexpr index checked_count(Count count) {
  const auto value = static_cast<index>(count);
  if (value < 0) refuse_count(std::is_signed_v<Count>, static_cast<std::uint64_t>(value));
  return value;
}

[[nodiscard]] constexpr Interval to_interval(Interval interval) { return interval; }
[[nodiscard]] constexpr Interval to_interval(std::integral auto count) { return {0, checked_count(count)}; }
}  // namespace detail

/// Counts of blocks or threads in up to three dimensions.
struct Dim3 {
  constexpr Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X nx, Y ny = 1, Z nz = 1)
      : x(detail::checked_count(nx)), y(detail::checked_count(ny)), z(detail::checked_count(nz)) {}

  index x = 1;
  index y = 1;
  index z = 1;
};

/// The iterations of a launch, and how a GPU should run them. Made by `range` or `grid`.
class KILN_API Range {
 public:
  static constexpr int max_rank = 4;

  /// What a launch asks of a GPU. Zero leaves the choice to kiln.
  struct Control {
    Dim3 block{0, 0, 0};
    std::size_t shared_bytes = 0;
    int max_threads = 0;
    int min_blocks = 0;
    double occupancy = 0;
    std::size_t arena_bytes = 0;
    std::size_t private_budget = 0;
  };

  explicit Range(std::initializer_list<Interval> intervals);
  Range(Dim3 blocks, Dim3 threads);

  /// Threads a block, in each of the first three dimensions.
  [[nodiscard]] Range block(Dim3 threads) const;
  /// Dynamic shared memory a block, which the kernel declares `extern __shared__`.
  [[nodiscard]] Range shared_memory(std::size_t bytes) const;
  /// Compiles the kernel as with `__launch_bounds__(max_threads, min_blocks)`.
  [[nodiscard]] Range launch_bounds(int max_threads, int min_blocks = 0) const;
  /// The share of a multiprocessor's threads to fill at most, above 0 and up to 1.
  [[nodiscard]] Range occupancy(double fraction) const;
  /// Bytes for each iteration, on which `kiln::local` draws.
  [[nodiscard]] Range arena(std::size_t bytes) const;
  /// Caps the memory of all scratch arrays and arenas together, by running fewer iterations at once. Without it, the
  /// cap is 1 GiB, a sixteenth of a GPU's memory, or the least that lets the launch run, whichever is most.
  [[nodiscard]] Range private_budget(std::size_t bytes) const;

  /// The number of index parameters that the entry takes: 0 for a grid.
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] bool is_grid() const noexcept { return rank_ == 0; }
  [[nodiscard]] index begin(int dimension) const noexcept { return begin_[static_cast<std::size_t>(dimension)]; }
  /// Iterations along a dimension, or a grid's blocks. 1 past the rank.
  [[nodiscard]] index extent(int dimension) const noexcept { return extent_[static_cast<std::size_t>(dimension)]; }
  /// All iterations, or all of a grid's threads.
  [[nodiscard]] index size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const Control& control() const noexcept { return control_; }

 private:
  std::array<index, max_rank> begin_{};
  std::array<index, max_rank> extent_{1, 1, 1, 1};
  index size_ = 0;
  int rank_ = 0;
  Control control_;
};

template <class T>
concept Extent = std::integral<T> || std::same_as<T, Interval>;

/// One to four dimensions, each a count or an Interval. The first varies fastest.
template <Extent... Extents>
[[nodiscard]] Range range(Extents... extents) {
  static_assert(sizeof...(Extents) >= 1 && sizeof...(Extents) <= Range::max_rank,
                "kiln::range takes one to four dimensions: loop over any others in the kernel");
  return Range({detail::to_interval(extents)...});
}

/// A CUDA-style launch. The entry takes no index parameters and reads `threadIdx` and its kin.
[[nodiscard]] inline Range grid(Dim3 blocks, Dim3 threads) { return {blocks, threads}; }

}  // namespace kiln

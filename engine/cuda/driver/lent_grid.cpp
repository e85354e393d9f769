#include "engine/cuda/driver/lent_grid.hpp"

#include <algorithm>

namespace kiln::cuda {
namespace {

using backend::padded_to;
using backend::space_alignment;

constexpr std::size_t warp_lanes = 32;
/// Positions within a grid fit in 31 bits.
constexpr std::size_t max_grid_threads = std::size_t{1} << 30U;
constexpr std::size_t region_alignment = 256;
/// A reduction has this many blocks for each that runs at once, which evens out slow and fast multiprocessors.
constexpr std::size_t reduction_waves = 4;

[[nodiscard]] std::size_t parts_of(std::size_t count, std::size_t part) { return (count - 1) / part + 1; }
/// Whole warps, if there is at least one.
[[nodiscard]] std::size_t whole_warps(std::size_t threads) {
  return threads < warp_lanes ? threads : threads - threads % warp_lanes;
}

}  // namespace

LentGrid::LentGrid(const Range& range, const backend::Loan& loan, const Extents& block, std::size_t processors,
                   std::size_t static_shared_bytes)
    : range_(range),
      loan_(loan),
      block_(block),
      arena_offset_(padded_to(space_alignment, loan.scratch.thread)),
      // An arena is there twice, interleaved and not: see kiln::Local.
      thread_bytes_(arena_offset_ + 2 * padded_to(space_alignment, range.control().arena_bytes)),
      shared_bytes_(range.control().shared_bytes) {
  if (range.is_grid()) {
    if (!backend::fits_shared_memory(loan.scratch.block, static_shared_bytes, range)) {
      global_block_bytes_ = padded_to(region_alignment, loan.scratch.block);
    } else if (loan.scratch.block != 0) {
      shared_bytes_ = padded_to(space_alignment, shared_bytes_) + loan.scratch.block;
    }
    affordable_blocks_ =
        loan.affordable(padded_to(warp_lanes, threads()) * thread_bytes_ + global_block_bytes_, range, "block");
    return;
  }
  const std::size_t affordable = whole_warps(loan.affordable(thread_bytes_, range, "thread"));
  std::size_t count = std::min({std::size_t{threads()}, affordable, static_cast<std::size_t>(range.size())});
  // Under a tight budget, smaller blocks reach more multiprocessors.
  if (range.control().block.x == 0) count = std::min(count, std::max(whole_warps(affordable / processors), warp_lanes));
  block_ = {static_cast<unsigned>(count), 1, 1};
  affordable_blocks_ = affordable / count;
}

std::size_t LentGrid::blocks_for_range(std::size_t resident_blocks) const {
  const std::size_t needed = parts_of(static_cast<std::size_t>(range_.size()), threads());
  const std::size_t most = thread_bytes_ != 0       ? std::min(resident_blocks, affordable_blocks_)
                           : !loan_.results.empty() ? resident_blocks * reduction_waves
                                                    : max_grid_threads / threads();
  // The fewest that take no more turns, so that the last turn is as full as the rest.
  return parts_of(needed, parts_of(needed, most));
}

LentGrid::Terms LentGrid::borrow(std::size_t resident_blocks) const {
  Terms terms{};
  std::size_t slots = 0;
  std::size_t ledger_bytes = 0;
  if (range_.is_grid()) {
    terms.grid = {static_cast<unsigned>(range_.extent(0)), static_cast<unsigned>(range_.extent(1)),
                  static_cast<unsigned>(range_.extent(2))};
    const std::size_t blocks = static_cast<std::size_t>(range_.size()) / threads();
    slots = thread_bytes_ + global_block_bytes_ == 0 ? blocks : std::min({blocks, resident_blocks, affordable_blocks_});
    if (slots < blocks) ledger_bytes = slots * sizeof(int);
  } else {
    slots = blocks_for_range(resident_blocks);
    terms.grid = {static_cast<unsigned>(slots), 1, 1};
    ledger_bytes = loan_.results.size() * slots * backend::partial_bytes;
  }
  const std::size_t lanes = std::min(slots * threads(), warp_lanes);
  const std::size_t blocks_at = padded_to(region_alignment, padded_to(lanes, slots * threads()) * thread_bytes_);
  const std::size_t ledger_at = blocks_at + slots * global_block_bytes_;
  terms.work = loan_.borrow(ledger_at + ledger_bytes, range_);

  auto* const memory = reinterpret_cast<unsigned char*>(terms.work);
  const std::size_t own_shared_bytes = padded_to(space_alignment, range_.control().shared_bytes);
  terms.loan = {.__extent = {range_.extent(0), range_.extent(1), range_.extent(2), range_.extent(3)},
                .__iterations = static_cast<std::size_t>(range_.size()),
                .__ledger = ledger_bytes == 0 ? nullptr : memory + ledger_at,
                .__slots = static_cast<index>(slots),
                .__block_memory = global_block_bytes_ == 0 ? nullptr : memory + blocks_at,
                .__block_bytes = static_cast<index>(global_block_bytes_ == 0 ? own_shared_bytes : global_block_bytes_),
                .__thread_bytes = static_cast<index>(thread_bytes_),
                .__arena_offset = static_cast<index>(arena_offset_),
                .__arena_bytes = static_cast<index>(range_.control().arena_bytes),
                .__lanes = static_cast<index>(lanes),
                .__piece_length = 0};
  return terms;
}

}  // namespace kiln::cuda

#include "engine/cpu/lent_launch.hpp"

#include <algorithm>

namespace kiln::cpu {
namespace {

/// Keeps two workers' storage off one pair of cache lines.
constexpr std::size_t slot_alignment = 128;

[[nodiscard]] index share_of(index count, index parts) { return (count - 1) / parts + 1; }

/// The iterations behind one partial result. Only the range decides, so threads can't change the order of a sum.
[[nodiscard]] index partial_length(index iterations) {
  constexpr index short_range = 65'536;
  constexpr index whole_vectors = 64;
  const index length = share_of(iterations, iterations < short_range ? 32 : 512);
  return length < whole_vectors ? length : share_of(length, whole_vectors) * whole_vectors;
}

}  // namespace

LentLaunch::LentLaunch(const Range& range, const backend::Loan& loan, int threads) : units_{range.size()} {
  const std::size_t arena_offset = backend::padded_to(backend::space_alignment, loan.scratch.thread);
  const std::size_t thread_bytes = backend::padded_to(slot_alignment, arena_offset + range.control().arena_bytes);
  const std::size_t block_bytes = backend::padded_to(slot_alignment, loan.scratch.block);
  const Dim3& block = range.control().block;
  const index length = !loan.results.empty() ? partial_length(range.size())
                       : block_bytes != 0    ? block.x * block.y * block.z
                                             : 1;
  const index pieces = share_of(range.size(), length);

  const std::size_t affordable = loan.affordable(thread_bytes + block_bytes, range, "thread");
  const index slots_in_use = std::min({index{threads}, pieces, static_cast<index>(affordable)});
  if (slots_in_use < threads && thread_bytes + block_bytes != 0) {
    // Too few slots for each thread to have its own, so each slot gets one stretch of the range.
    const index together = share_of(pieces, slots_in_use);
    units_ = {range.size(), together * length, loan.results.empty() ? together * length : length, true};
  } else if (length != 1 || !loan.results.empty()) {
    units_ = {range.size(), length, length, false};
  }

  const std::size_t private_bytes = static_cast<std::size_t>(slots_in_use) * (thread_bytes + block_bytes);
  const std::size_t ledger_bytes = loan.results.size() * static_cast<std::size_t>(pieces) * backend::partial_bytes;
  lent_.memory = reinterpret_cast<unsigned char*>(loan.borrow(private_bytes + ledger_bytes, range));
  lent_.loan.__ledger = lent_.memory + private_bytes;
  lent_.loan.__slots = pieces;
  lent_.loan.__block_bytes = static_cast<index>(block_bytes);
  lent_.loan.__thread_bytes = static_cast<index>(thread_bytes);
  lent_.loan.__arena_offset = static_cast<index>(arena_offset);
  lent_.loan.__arena_bytes = static_cast<index>(range.control().arena_bytes);
  lent_.loan.__piece_length = length;
  std::ranges::copy(loan.results, std::begin(lent_.results.__to));
}

}  // namespace kiln::cpu

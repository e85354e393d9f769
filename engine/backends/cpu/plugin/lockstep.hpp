#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/PassManager.h>

#include <optional>
#include <vector>

namespace llvm {
class Loop;
}

// LLVM vectorises only innermost loops, so a loop in the kernel, say over tracers, leaves the loop along the row
// scalar. Where every iteration would take the kernel's loop the same number of times, a strip of iterations ("lanes")
// can go through it in lockstep, as a warp does: control flow that is the same for all is run once, and each stretch
// of code between gets a loop over the lanes, which is innermost.
//
// Each iteration keeps its own order, and the iterations of a launch have none among them. LLVM is told nothing about
// aliases: it still checks each loop over lanes at run time.
namespace kiln::cpu {

/// Metadata on the arrays that hold a value for each lane.
inline constexpr const char* lane_array_mark = "kiln.lanes";

/// Blocks with one way in and one way out, between which lanes may go different ways.
struct Segment {
  std::vector<llvm::BasicBlock*> blocks;  ///< The way in comes first.
  llvm::BasicBlock* last = nullptr;
};

struct LockstepPlan {
  std::vector<Segment> stretches;  ///< The first starts at the row loop's header.
  /// What may differ from lane to lane, or must be done by each.
  llvm::SmallPtrSet<const llvm::Value*, 32> varying;
};

/// Absent where lockstep would be wrong or no faster. The loop is simplified, and in LCSSA form.
[[nodiscard]] std::optional<LockstepPlan> plan_lockstep(llvm::Loop& row, llvm::FunctionAnalysisManager& analyses);

/// Rewrites each loop along a row for which there is a plan. False if there was none.
bool run_rows_in_lockstep(llvm::Function& entry, llvm::FunctionAnalysisManager& analyses);

}  // namespace kiln::cpu

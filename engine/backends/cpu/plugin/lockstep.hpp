#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/PassManager.h>

#include <optional>
#include <vector>

namespace llvm {
class Loop;
}

// A row is the loop over a range's first index. LLVM vectorises only innermost loops, so any loop inside the kernel
// leaves the row scalar. If every iteration would take the kernel's loop the same number of times, a strip of
// iterations, called lanes, can go through it in lockstep, as a warp does. Control flow that is the same for all lanes
// runs once, and each region of code in between gets a loop over the lanes, which is then an innermost loop.
//
// This is valid because each iteration's steps stay in order, and a launch promises no order between iterations.
// LLVM is told nothing about aliases, so it still checks each loop over lanes at run time.
namespace kiln::cpu {

/// Metadata on the arrays that hold a value for each lane.
inline constexpr const char* lane_array_mark = "kiln.lanes";

/// Basic blocks that are entered at one block and left at one block. In between, lanes may take different branches.
struct Region {
  std::vector<llvm::BasicBlock*> blocks;  ///< The region is entered at the first.
  llvm::BasicBlock* last = nullptr;
};

struct LockstepPlan {
  std::vector<Region> regions;  ///< The first starts at the row loop's header.
  /// The values that may differ between lanes, and the instructions that each lane must run.
  llvm::SmallPtrSet<const llvm::Value*, 32> varying;
};

/// Returns nothing if lockstep would be wrong or no faster. The loop must be simplified and in LCSSA form.
[[nodiscard]] std::optional<LockstepPlan> plan_lockstep(llvm::Loop& row, llvm::FunctionAnalysisManager& analyses);

/// Rewrites each row that `plan_lockstep` accepts. Returns false if there was none.
bool run_rows_in_lockstep(llvm::Function& entry, llvm::FunctionAnalysisManager& analyses);

}  // namespace kiln::cpu

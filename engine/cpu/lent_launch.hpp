#pragma once

#include <kiln/range.hpp>

#include "engine/backend/lending.hpp"
#include "engine/cpu/invocation.hpp"
#include "engine/device/loan.hpp"

namespace kiln::cpu {

/// A launch's lent storage, and how it must be cut up for that.
class LentLaunch {
 public:
  /// `threads` is the most that may work on it at once.
  LentLaunch(const Range& range, const backend::Loan& loan, int threads);

  /// For `__kiln_launch::work`.
  [[nodiscard]] unsigned char* work() { return reinterpret_cast<unsigned char*>(&lent_); }
  [[nodiscard]] const Invocation::Units& units() const { return units_; }

 private:
  /// As __kiln_lent in prelude/lending.hpp.
  struct Lent {
    __kiln_loan loan;
    __kiln_results results;
    unsigned char* memory;
  };

  Lent lent_{};
  Invocation::Units units_;
};

}  // namespace kiln::cpu

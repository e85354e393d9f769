#pragma once

#include <map>
#include <optional>
#include <utility>

#include "engine/backends/cuda/ptx/value.hpp"

namespace kiln::cuda::ptx {

/// An instruction in one calling context.
struct Site {
  Index context = none;
  Index instruction = none;

  friend bool operator==(const Site&, const Site&) = default;
};

/// Bytes of an object. Without an offset, any of them.
struct Extent {
  std::optional<std::int64_t> offset;
  Index size = 0;
};

/// All that is ever stored in a variable of which each thread has its own, member by member, in no order of time.
class StackObject {
 public:
  struct Store {
    Value value;
    Site site;
    bool partial = false;  ///< Not all the threads that may read it make it.

    friend bool operator==(const Store&, const Store&) = default;
  };

  /// These two return whether a read may now give more.
  bool write(const Extent& extent, const Store& store, Lattice& lattice);
  bool copy_from(const StackObject& source, Site site, Variance floor, Lattice& lattice);

  [[nodiscard]] Value read(const Extent& extent, Lattice& lattice) const;
  /// The most steps that reading `extent` takes.
  [[nodiscard]] std::size_t cost(const Extent& extent) const { return extent.offset ? 1 : 1 + members_.size(); }

 private:
  std::map<std::pair<std::int64_t, Index>, Store> members_;  ///< By offset and size.
  Store anywhere_;
};

}  // namespace kiln::cuda::ptx

#pragma once

#include <compare>

#include "cache/digest.hpp"

namespace kiln::cache {

/// Names one blob.
struct Key {
  /// A family of related entries, which can be listed without looking at the others.
  Digest group;
  Digest id;

  friend auto operator<=>(const Key&, const Key&) = default;
};

}  // namespace kiln::cache

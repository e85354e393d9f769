#pragma once

#include "cache/digest.hpp"

namespace kiln::cache {

/// The name under which a blob is stored.
struct Key {
  /// Related cache entries have the same group, and can be listed without looking at any others.
  Digest group;
  Digest id;

  friend auto operator<=>(const Key&, const Key&) = default;
};

}  // namespace kiln::cache

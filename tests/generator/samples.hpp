#pragma once

#include <vector>

#include "engine/codegen/compile_request.hpp"

namespace kiln::test {

/// Variants that between them reach every part of the code generator. A change to them changes the pinned hashes.
[[nodiscard]] std::vector<codegen::VariantSpec> sample_variants();

}  // namespace kiln::test

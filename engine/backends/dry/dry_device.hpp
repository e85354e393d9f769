#pragma once

#include <memory>
#include <optional>

#include "engine/backends/device.hpp"

namespace kiln::dry {

/// Whether KILN_DRY_RUN is set.
[[nodiscard]] bool is_dry_run();

/// Stands for `real`, but runs nothing and uses none of its memory. Buffers are address space that costs nothing until
/// the host touches it, and whatever is copied out of one is zero.
[[nodiscard]] std::shared_ptr<backend::Device> make_dry_device(std::shared_ptr<backend::Device> real);

/// As `cuda::open_device`, but a dry run on a machine with no GPU gets a stand-in for any that it asks for.
[[nodiscard]] std::shared_ptr<backend::Device> open_gpu(std::optional<int> ordinal);

}  // namespace kiln::dry

#pragma once

#include "engine/backends/backend.hpp"

namespace kiln::dry {

/// The back end of a dry run. It has the devices and targets of `real`, but compiles and runs nothing. Its buffers are
/// address space that costs nothing until the host touches it, and whatever is copied out of one is zero. If `real` has
/// no device on this machine, it makes up any that is asked for.
[[nodiscard]] std::shared_ptr<backend::Backend> make_backend(std::shared_ptr<backend::Backend> real);

}  // namespace kiln::dry

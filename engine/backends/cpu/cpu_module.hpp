#pragma once

#include <memory>
#include <string>

#include "engine/backends/device.hpp"

namespace kiln::cpu {

/// Links the image into this process, and runs its static constructors.
[[nodiscard]] std::shared_ptr<backend::Module> load_module(const backend::Image& image, const backend::EntrySpec& spec,
                                                           const std::string& kernel);

}  // namespace kiln::cpu

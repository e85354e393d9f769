#pragma once

#include <memory>
#include <string>

#include "engine/backends/device.hpp"

namespace kiln::cpu {

/// Links the image into this process, and runs its static constructors.
[[nodiscard]] std::shared_ptr<backend::Module> load_module(const backend::Image& image, const backend::EntrySpec& spec,
                                                           const std::string& kernel);

/// A program's variables on the CPU. Each lies in the first module that used it, whose code stays loaded.
[[nodiscard]] std::shared_ptr<backend::Variables> make_variables();

}  // namespace kiln::cpu

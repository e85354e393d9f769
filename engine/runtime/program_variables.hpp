#pragma once

#include <map>
#include <memory>

#include "engine/backends/device.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {

/// A program's variables on each device that has used them. All the program's kernels hold it.
class ProgramVariables {
 public:
  [[nodiscard]] backend::Variables& on(const std::shared_ptr<backend::Device>& device) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<backend::Variables>& variables = by_device_[device];
    if (!variables) variables = device->new_variables();
    return *variables;
  }

 private:
  Mutex mutex_;
  std::map<std::shared_ptr<backend::Device>, std::shared_ptr<backend::Variables>> by_device_;
};

}  // namespace kiln::runtime

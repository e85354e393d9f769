#pragma once

#include <kiln/kernel.hpp>
#include <kiln/options.hpp>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/runtime/program_variables.hpp"
#include "engine/runtime/services.hpp"
#include "engine/source/kernel_source.hpp"

namespace kiln::detail {

/// What a Program handle refers to: a source, the kernels that were made of it, and its variables.
class ProgramState {
 public:
  /// The entry of a program's own source, and of the kernels that find its variables.
  static constexpr std::string_view finder = "kiln_find_variable";

  /// Where a variable is on one device.
  struct Place {
    std::byte* address = nullptr;
    std::size_t bytes = 0;  ///< 0 in a dry run.
    bool is_const = false;
  };

  ProgramState(std::shared_ptr<runtime::Services> services, source::KernelSource source, KernelOptions options);

  [[nodiscard]] runtime::ProgramVariables& variables() const { return *variables_; }
  [[nodiscard]] Kernel kernel(std::string_view entry) { return kernel_of(entry, ""); }
  /// The first time for a device, this launches a kernel that takes the variable's address, so the compiler looks the
  /// name up and instantiates a template. `state` is the stream's.
  [[nodiscard]] Place find(const Stream& stream, StreamState& state, std::string_view name);

 private:
  /// `more` is source that follows the program's own.
  [[nodiscard]] Kernel kernel_of(std::string_view entry, const std::string& more);

  std::shared_ptr<runtime::Services> services_;
  source::KernelSource source_;
  KernelOptions options_;
  std::shared_ptr<runtime::ProgramVariables> variables_ = std::make_shared<runtime::ProgramVariables>();
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, Kernel> kernels_;
  std::map<std::pair<std::shared_ptr<backend::Device>, std::string>, Place> places_;
};

}  // namespace kiln::detail

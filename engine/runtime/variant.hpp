#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/backends/device.hpp"
#include "engine/compile/compile_loop.hpp"
#include "engine/layout/layout.hpp"
#include "engine/runtime/program_variables.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {

/// One shape of a kernel, compiled for one target.
class Variant {
 public:
  /// The artifact must have an image.
  Variant(const source::KernelText& text, codegen::VariantSpec spec, compile::Artifact artifact);

  [[nodiscard]] const codegen::VariantSpec& spec() const { return spec_; }
  [[nodiscard]] const layout::Layout& layout() const { return layout_; }
  [[nodiscard]] const backend::Image& image() const { return image_; }
  [[nodiscard]] const backend::EntrySpec& entry() const { return entry_; }
  /// What the compiler said, as it is stored.
  [[nodiscard]] const std::string& output() const { return output_; }

  /// If the closure has constant bytes, each call loads a new module, so that the caller has its own constant bank.
  /// Otherwise the module is loaded once for each device.
  [[nodiscard]] std::shared_ptr<backend::Module> module_on(const std::shared_ptr<backend::Device>& device,
                                                           ProgramVariables& variables);

 private:
  std::string kernel_;
  codegen::VariantSpec spec_;
  layout::Layout layout_;
  backend::Image image_;
  std::string output_;
  backend::EntrySpec entry_;

  Mutex mutex_;
  std::vector<std::pair<std::shared_ptr<backend::Device>, std::shared_ptr<backend::Module>>> modules_;
};

}  // namespace kiln::runtime

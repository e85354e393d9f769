#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/backends/device.hpp"
#include "engine/compile/compile_loop.hpp"
#include "engine/layout/layout.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {

/// One shape of a kernel, compiled for one target.
class Variant {
 public:
  /// The artifact has an image.
  Variant(const source::KernelText& text, codegen::VariantSpec spec, compile::Artifact artifact);

  [[nodiscard]] const codegen::VariantSpec& spec() const { return spec_; }
  [[nodiscard]] const layout::Layout& layout() const { return layout_; }
  [[nodiscard]] const backend::Image& image() const { return image_; }
  [[nodiscard]] const backend::EntrySpec& entry() const { return entry_; }

  /// A load of its own for the caller if the closure has constant bytes, or else the device's one shared load.
  [[nodiscard]] std::shared_ptr<backend::Module> module_on(const std::shared_ptr<backend::Device>& device);

 private:
  std::string kernel_;
  codegen::VariantSpec spec_;
  layout::Layout layout_;
  backend::Image image_;
  backend::EntrySpec entry_;

  Mutex mutex_;
  std::vector<std::pair<std::shared_ptr<backend::Device>, std::shared_ptr<backend::Module>>> modules_;
};

}  // namespace kiln::runtime

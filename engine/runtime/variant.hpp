#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "engine/backend/device.hpp"
#include "engine/build/builder.hpp"
#include "engine/closure/layout.hpp"
#include "engine/support/mutex.hpp"

namespace kiln::runtime {

/// One shape of a kernel, compiled for one target.
class Variant {
 public:
  /// The artifact has an image.
  Variant(const build::KernelText& text, build::VariantSpec spec, build::Artifact artifact);

  [[nodiscard]] const build::VariantSpec& spec() const { return spec_; }
  [[nodiscard]] const closure::Layout& layout() const { return layout_; }
  [[nodiscard]] const backend::Image& image() const { return image_; }
  [[nodiscard]] const backend::EntrySpec& entry() const { return entry_; }

  /// A load of its own for the caller if the closure has constant bytes, or else the device's one shared load.
  [[nodiscard]] std::shared_ptr<backend::Module> module_on(const std::shared_ptr<backend::Device>& device);

 private:
  std::string kernel_;
  build::VariantSpec spec_;
  closure::Layout layout_;
  backend::Image image_;
  backend::EntrySpec entry_;

  Mutex mutex_;
  std::vector<std::pair<std::shared_ptr<backend::Device>, std::shared_ptr<backend::Module>>> modules_;
};

}  // namespace kiln::runtime

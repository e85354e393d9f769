#include "engine/runtime/variant.hpp"

#include "engine/codegen/module_source.hpp"

namespace kiln::runtime {

Variant::Variant(const source::KernelText& text, codegen::VariantSpec spec, compile::Artifact artifact)
    : kernel_(text.entry),
      spec_(std::move(spec)),
      layout_(spec_.shape),
      image_(std::move(*artifact.image)),
      output_(std::move(artifact.output)) {
  layout_.assign(artifact.assignments);
  entry_ = codegen::entry_spec(text, spec_, layout_);
}

std::shared_ptr<backend::Module> Variant::module_on(const std::shared_ptr<backend::Device>& device,
                                                    ProgramVariables& variables) {
  const auto load = [&] {
    return image_.variables.empty() ? device->load(image_, entry_, kernel_)
                                    : variables.on(device).load(image_, entry_, kernel_);
  };
  if (entry_.constant_bytes != 0) return load();
  const std::lock_guard lock(mutex_);
  for (const auto& [owner, module] : modules_) {
    if (owner == device) return module;
  }
  return modules_.emplace_back(device, load()).second;
}

}  // namespace kiln::runtime

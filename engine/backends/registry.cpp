#include "engine/backends/registry.hpp"

#include <kiln/error.hpp>

#include <charconv>

#include "engine/backends/cpu/cpu_device.hpp"
#include "engine/backends/cuda/cuda_backend.hpp"
#include "engine/backends/dry/dry_backend.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/text.hpp"

namespace kiln::backend {

// Every back end, in the order in which the default device is looked for.
Registry::Registry() : backends_{cuda::make_backend(), cpu::make_backend()} {}

Registry Registry::from_environment() {
  Registry registry;
  if (environment_flag("KILN_DRY_RUN")) {
    for (std::shared_ptr<Backend>& each : registry.backends_) each = dry::make_backend(each);
  }
  return registry;
}

std::shared_ptr<Device> Registry::open_device(std::string_view name) const {
  std::string examples;
  for (const std::shared_ptr<Backend>& each : backends_) {
    const Traits traits = each->traits();
    if (name == traits.device_name) return each->open_device(std::nullopt);
    examples += concat(examples.empty() ? "" : " or ", in_quotes(traits.device_name));
    if (!traits.has_ordinals) continue;
    const std::string prefix = concat(traits.device_name, ':');
    const char* end = name.data() + name.size();
    int ordinal = -1;
    if (name.starts_with(prefix) && std::from_chars(name.data() + prefix.size(), end, ordinal).ptr == end &&
        ordinal >= 0)
      return each->open_device(ordinal);
    examples += ", " + in_quotes(prefix + '1');
  }
  throw Error(concat(in_quotes(name), " is no device. Name one such as ", examples));
}

std::shared_ptr<Device> Registry::open_default_device(const Log& log) const {
  std::string reasons;
  for (const std::shared_ptr<Backend>& each : backends_) {
    if (const std::optional<std::string> why = each->why_no_device()) {
      reasons += concat(reasons.empty() ? "" : "; ", *why);
      continue;
    }
    if (!reasons.empty()) log.info(concat("using the device ", in_quotes(each->traits().device_name), ": ", reasons));
    return each->open_device(std::nullopt);
  }
  throw Error("no device can be used: " + reasons);
}

std::shared_ptr<const Compiler> Registry::compiler_for(std::string_view target) const {
  std::string examples;
  for (const std::shared_ptr<Backend>& each : backends_) {
    if (std::shared_ptr<const Compiler> compiler = each->compiler_for(target)) return compiler;
    examples += concat(examples.empty() ? "" : " or ", in_quotes(each->traits().typical_target));
  }
  throw Error(concat(in_quotes(target), " is no target. Name one such as ", examples));
}

Traits Registry::traits_of(std::string_view target) const {
  for (const std::shared_ptr<Backend>& each : backends_) {
    if (target.starts_with(each->traits().target_prefix)) return each->traits();
  }
  return {};
}

bool Registry::check(Checkup& checkup) const {
  bool usable = false;
  for (const std::shared_ptr<Backend>& each : backends_) usable |= each->check(checkup);
  return usable;
}

}  // namespace kiln::backend

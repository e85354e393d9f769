#pragma once

#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"

// CUDA allows `__launch_bounds__`, `__maxnreg__` and `__cluster_dims__` only on a real kernel, and the entry is
// compiled as a function that the entry point calls. Their values may come from macros and template arguments, so only
// the compiler knows them. A probe compiles the entry as a real kernel, and its PTX has the values.
namespace kiln::cuda {

/// Attributes as they are spelled in source. Each is empty if it is absent.
struct SourceAttributes {
  std::string bounds;  ///< `__launch_bounds__` or `__maxnreg__`.
  std::string cluster;
};

/// Whether the user's source or headers name one of those attributes.
[[nodiscard]] bool names_attributes(const backend::CompileJob& job);
/// Returns the job of the probe. Compile it only as far as PTX.
[[nodiscard]] backend::CompileJob attribute_probe(backend::CompileJob job);
/// Returns the attributes of the kernel that the probe's entry point calls.
[[nodiscard]] SourceAttributes read_attributes(std::string_view ptx);
/// Gives them to the job's entry point. Its own launch bounds, from the range, win.
void apply_attributes(const SourceAttributes& attributes, backend::CompileJob& job);
/// For a source that compiles, though its probe didn't and gave this log.
[[nodiscard]] std::string unread_attributes_warning(std::string_view log);

}  // namespace kiln::cuda

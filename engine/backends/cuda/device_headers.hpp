#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/backends/compiler.hpp"

// NVRTC has no standard library, and every line of a substitute costs compile time. So kiln writes the standard headers
// for each compile job, with only the names that the job uses. They come from the templates in prelude/*.in, in which
// these lines have a meaning:
//
//   //@ header A B     starts the header A, which has `#pragma once`; B is another name for it
//   //@ headers A B    makes a header for each name, with no include guard; HEADER in the text stands for the name
//   //@ word A B       keeps the text up to the next "//@" if the job has one of these identifiers; text that holds
//                      NAME is repeated for each of them that the job has
//   //@ std A B+       is like `word`, for names that the job may mean in std; B+ stands for B, B_t and B_v
//   //@ uncalled A B   is like `word`, for identifiers that "(" never follows
//   //@   C D          continues the list of the line above
namespace kiln::cuda {

/// The text of prelude/cuda_prelude.hpp.
[[nodiscard]] std::string_view device_prelude();

struct DeviceHeaders {
  /// The standard headers, and those that the prelude includes.
  std::vector<backend::SourceFile> files;
  /// False if the job can do without NVRTC's textures, surfaces and runtime API, which take time to declare.
  bool needs_runtime_api = true;
};

/// Names of std that an older CCCL doesn't have, each after its standard header. They are left out of that header, so
/// that they are an error only where the user's code does mean them.
using LackingNames = std::set<std::pair<std::string, std::string>>;

/// Adds to `lacking` the names whose header is missing from the folder `cccl`.
[[nodiscard]] DeviceHeaders device_headers(const backend::CompileJob& job, const std::filesystem::path& cccl,
                                           LackingNames& lacking);
/// Adds to `lacking` the names that the log of a compile with these headers shows to be missing. True if any is new.
[[nodiscard]] bool learn_lacking_names(std::string_view log, const DeviceHeaders& headers, LackingNames& lacking);
/// Returns a line for each lacking name that the log complains of.
[[nodiscard]] std::string advice_on_lacking_names(std::string_view log, const LackingNames& lacking);

}  // namespace kiln::cuda

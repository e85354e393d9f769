#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/backends/compiler.hpp"
#include "engine/backends/own_names.hpp"

// NVRTC has no standard library, and every line of a substitute costs compile time. So kiln writes the standard headers
// for each compile job, with only the names that the job uses. They come from the templates in prelude/*.in, in which
// these lines have a meaning:
//
//   //@ header A B     starts the header A, which has `#pragma once`; B is another name for it
//   //@ headers A B    makes a header for each name, with no include guard; HEADER in the text stands for the name
//   //@ host A B       is like `headers`, for headers that a file may include though a kernel can't use them
//   //@ name A B       keeps the text up to the next "//@"; text that holds NAME is repeated for each name
//   //@ word A B       is like `name`, for those of the names that the job has
//   //@ std A B+ C*    is like `word`, for names that the job may mean in std; B+ stands for B, B_t and B_v, and C*
//                      stands for C if the job means C, C_t or C_v
//   //@ uncalled A B   is like `word`, for identifiers that "(" never follows
//   //@ always         keeps the text
//   //@   C D          continues the list of the line above
//
// A name in these lists is left out if it proves to be the source's own.
namespace kiln::cuda {

/// The text of prelude/cuda_prelude.hpp.
[[nodiscard]] std::string_view device_prelude();

struct DeviceHeaders {
  /// The standard headers, and those that the prelude includes.
  std::vector<backend::SourceFile> files{};
  /// False if the job can do without NVRTC's textures, surfaces and runtime API, which take time to declare.
  bool needs_runtime_api = true;
  /// The names that the files declare, and can do without.
  backend::OwnNames::Set names{};
};

/// The names that kiln's headers leave out, as learnt from the compiles of one job.
struct LackingNames {
  /// Names of std that an older CCCL doesn't have, each after its standard header. They are an error only where the
  /// user's code does mean them.
  std::set<std::pair<std::string, std::string>> in_cccl{};
  backend::OwnNames own;
};

/// Adds to `lacking` the names whose header is missing from the folder `cccl`.
[[nodiscard]] DeviceHeaders device_headers(const backend::CompileJob& job, const std::filesystem::path& cccl,
                                           LackingNames& lacking);
/// Learns from the log of a failed compile with these headers. Returns true if the job is to be compiled again,
/// and otherwise leaves in `log` the errors to report.
[[nodiscard]] bool learn_lacking_names(std::string& log, const DeviceHeaders& headers, LackingNames& lacking);
/// Returns a line for each lacking name that the log complains of.
[[nodiscard]] std::string advice_on_lacking_names(std::string_view log, const LackingNames& lacking);

}  // namespace kiln::cuda

#pragma once

#include <string_view>
#include <vector>

#include "engine/backends/compiler.hpp"

// NVRTC has no standard library, and what stands in for one costs compile time by the line. So the headers are written
// for each job, with only the names that its text uses, from the templates in engine/device/cuda/*.in:
//
//   //@ header A B     starts the header A, read once, of which B is another name
//   //@ headers A B    a header for each name, read at every include; HEADER stands for its name
//   //@ word A B       the text up to the next "//@" is kept if the job has one of these words; text that holds NAME
//                      is repeated for each of them that it has
//   //@ std A B+       as `word`, for names that the job may mean in std; B+ is B, B_t and B_v
//   //@ uncalled A B   as `word`, for words that no "(" ever follows
//   //@   C D          continues a list
namespace kiln::cuda {

[[nodiscard]] std::string_view device_prelude();

struct DeviceHeaders {
  /// Those that the prelude includes, and the standard ones.
  std::vector<backend::SourceFile> files;
  /// False if the job can do without NVRTC's textures, surfaces and runtime API, which take time to declare.
  bool needs_runtime_api = true;
};

[[nodiscard]] DeviceHeaders device_headers(const backend::CompileJob& job);

}  // namespace kiln::cuda

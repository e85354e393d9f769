#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/codegen/compile_request.hpp"
#include "engine/layout/demotion.hpp"

// A record is a file of JSON lines, each of which says how to build one variant for any target:
//
//   kiln_record   1, the format's version
//   entry, file, include_dirs, defines, options, fast_math, fma, source
//   files         [{name, bytes}]: headers in memory, among which relative folders lie; absent if all are on disk
//   demotion      whether kiln, not the host, chose what is folded; a failure to compile is then a verdict to store
//   untried       [{path, what: "value" | "length"}]: what a dry run would have demoted in this variant
//   variant       the recipe in hexadecimal, with the fields above left at their defaults
namespace kiln::compile {

inline constexpr unsigned record_version = 1;
inline constexpr std::size_t max_record_line_bytes = std::size_t{32} << 20U;

struct RecordedVariant {
  source::KernelText text;
  std::filesystem::path file;
  std::vector<std::filesystem::path> include_dirs;
  codegen::VariantSpec spec;
  bool demotion = false;
  std::vector<layout::Specialization> untried;
  std::optional<std::vector<MemoryFile>> files{};
};

/// Without its line end.
[[nodiscard]] std::string record_line(const RecordedVariant& variant);

}  // namespace kiln::compile

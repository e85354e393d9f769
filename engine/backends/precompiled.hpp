#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/backends/compiler.hpp"

// A kernel's variants differ only in their mirrors and in the call of the entry. With the mirrors moved after the
// user's source, all that comes before them can be a precompiled header, which is parsed once for all the variants.
namespace kiln::backend {

/// Generated source has these lines around mirrors that may be moved, and where they may go.
inline constexpr std::string_view mirrors_begin = "// __kiln_mirrors_begin\n";
inline constexpr std::string_view mirrors_end = "// __kiln_mirrors_end\n";
inline constexpr std::string_view users_source_end = "// __kiln_source_end\n";

/// A source in two parts. Together they mean what it means, or else they don't compile: then compile it as it is.
struct SplitSource {
  std::string head;  ///< The same in each variant.
  std::string rest;

  /// A hash of the head, and of all else that decides what it means. The compilers don't check that themselves.
  [[nodiscard]] std::string key(std::span<const SourceFile* const> headers,
                                std::span<const std::string> settings) const;
};

/// Whether the job's headers take so long to parse that precompiling them pays.
[[nodiscard]] bool is_worth_precompiling(const CompileJob& job);
/// Returns nothing if the source lacks those lines.
[[nodiscard]] std::optional<SplitSource> split_source(std::string_view source);

}  // namespace kiln::backend

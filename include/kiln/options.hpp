#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln {

enum class LogLevel : std::uint8_t { info, warning };

/// What is set here wins over the environment.
struct EngineOptions {
  /// Empty: KILN_CACHE_DIR, or else the user's cache folder.
  std::filesystem::path cache_dir{};
  /// Caps parameter space, for example at the 4,096 bytes of older GPUs. 0: the target's own limit.
  std::size_t param_limit = 0;
  /// False keeps compiled code in memory only.
  bool disk_cache = true;
  /// Takes every message in place of standard error. May be called from any thread that uses the engine.
  std::function<void(LogLevel, std::string_view)> log{};
  /// True makes a kernel that isn't in the cache an error, not a compile. Unset: KILN_CACHE_ONLY.
  std::optional<bool> cache_only{};
  /// A file to list each variant in, for `kiln warm`. Empty: KILN_RECORD, or else none.
  std::filesystem::path record{};
  /// Checks indices and pointers, adds line information and waits after each launch. Unset: KILN_DEBUG.
  std::optional<bool> debug{};
  /// Adds line information alone, for profilers. Unset: KILN_LINE_INFO.
  std::optional<bool> line_info{};
};

/// A macro: "NAME", "NAME=value" or {"NAME", "value"}.
struct Define {
  Define(std::string macro, std::string replacement) : name(std::move(macro)), value(std::move(replacement)) {}
  Define(const char* text) : Define(std::string(text)) {}
  Define(const std::string& text) : name(text.substr(0, text.find('='))) {
    if (name.size() < text.size()) value = text.substr(name.size() + 1);
  }

  std::string name;
  std::string value = "1";
};

/// A hint for where a kernel's spilled parts go.
enum class Weight : std::uint8_t {
  automatic,
  light,  ///< Never constant memory.
  heavy,  ///< Constant memory first.
};

/// A kernel file or a header that the program holds. CMake's `kiln_embed_files` makes these from a source tree.
struct MemoryFile {
  std::string name;  ///< A relative path, such as "grid/field.hpp".
  std::string bytes;
};

struct KernelOptions {
  std::vector<std::filesystem::path> include_dirs{};
  std::vector<Define> defines{};
  /// Flags for the compiler, one in each string.
  std::vector<std::string> options{};
  bool fast_math = false;
  /// Whether a multiply and an add may fuse.
  bool fma = true;
  /// False keeps every fold and length in the code, however many variants that takes.
  bool demote = true;
  /// Folds every integer, bool and enum outside a table, until it changes.
  bool fold_integers = false;
  Weight weight = Weight::automatic;
  /// Variants to compile before folds that keep changing become run-time values.
  std::size_t variant_budget = 64;
  /// If there are any, a relative path in `kernel_file` or `include_dirs` lies among them and not on disk, and their
  /// root is searched for headers after `include_dirs`.
  std::vector<MemoryFile> files{};
};

}  // namespace kiln

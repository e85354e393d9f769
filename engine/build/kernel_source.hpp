#pragma once

#include <kiln/options.hpp>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/source/header_set.hpp"

namespace kiln::build {

/// What the user said of a kernel that its code depends on. It holds no path.
struct KernelText {
  std::string entry;
  std::string source;  ///< Normalised.
  std::vector<Define> defines;
  std::vector<std::string> options;  ///< Less -I and -D.
  bool fast_math = false;
  bool fma = true;
  Weight weight = Weight::automatic;
};

/// A kernel's text, checked, with the headers that it includes as they were when it was made.
class KernelSource {
 public:
  /// `file` names the source in messages; it is empty for a string. Throws Error on a bad entry, macro or option.
  KernelSource(KernelText text, std::vector<std::filesystem::path> include_dirs, std::filesystem::path file);

  [[nodiscard]] static KernelSource from_string(std::string_view source, std::string_view entry,
                                                const KernelOptions& options);
  [[nodiscard]] static KernelSource from_file(const std::filesystem::path& file, std::string_view entry,
                                              const KernelOptions& options);

  [[nodiscard]] const KernelText& text() const { return text_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& include_dirs() const { return include_dirs_; }
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const source::HeaderSet& headers() const { return headers_; }
  /// The source with its includes under the names that `headers` gives them.
  [[nodiscard]] const std::string& resolved() const { return resolved_; }

 private:
  // In the order that the constructor needs.
  std::vector<std::filesystem::path> include_dirs_;
  KernelText text_;
  std::filesystem::path file_;
  source::HeaderSet headers_;
  std::string resolved_;
};

}  // namespace kiln::build

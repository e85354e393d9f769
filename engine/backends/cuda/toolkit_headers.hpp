#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace kiln::cuda {

/// The folders of the headers that NVRTC is given. Each is empty if it isn't installed.
struct ToolkitHeaders {
  std::filesystem::path cuda;
  std::filesystem::path cccl;

  /// Looks in these folders in order.
  [[nodiscard]] static ToolkitHeaders first_in(const std::vector<std::filesystem::path>& candidates);

  /// Those that are installed.
  [[nodiscard]] std::vector<std::filesystem::path> folders() const;
  /// Whether they have the versions that were released with this version of CUDA, such as 12040. Reads two files.
  [[nodiscard]] bool are_of_release(int cuda_version) const;
  /// A hash of every header's name, size and time. It doesn't depend on where the folders are, and opens no header.
  [[nodiscard]] std::string digest() const;

  friend bool operator==(const ToolkitHeaders&, const ToolkitHeaders&) = default;
};

/// Thrust counts on the host's standard library, where the rest of CCCL has its own. For those of `includes` that are
/// Thrust's, this returns the names that they and their own includes take from it, as in "std::abs std::sqrt".
[[nodiscard]] std::string std_names_in_thrust(const std::filesystem::path& cccl, const std::set<std::string>& includes);

}  // namespace kiln::cuda

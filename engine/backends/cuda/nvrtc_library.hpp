#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/backends/compiler.hpp"

namespace kiln::cuda {

/// Where the workers' program is, or should be.
[[nodiscard]] std::filesystem::path worker_program();

/// A copy of NVRTC. It runs in workers, and is loaded into this process only if none can be started.
class NvrtcLibrary {
 public:
  struct Output {
    bool compiled = false;
    std::string log;
    std::string ptx;
    std::string cubin;
    std::string lto_ir;
    std::vector<std::string> options;  ///< Those that it was made with.
  };

  /// Asks a file for its version on its first use. Throws Error if it isn't a version of NVRTC that kiln can use.
  [[nodiscard]] static const NvrtcLibrary& open(const std::filesystem::path& path);

  [[nodiscard]] bool is_at_least(int major, int minor) const {
    return std::pair(major_, minor_) >= std::pair(major, minor);
  }
  /// "13.0".
  [[nodiscard]] std::string version() const;
  /// In rising order, 90 for sm_90.
  [[nodiscard]] const std::vector<int>& architectures() const { return architectures_; }

  /// Throws Error, saying why, unless a worker can load this copy.
  void try_worker() const;

  /// Throws Error if NVRTC dies, or fails for another reason than the source or the options.
  [[nodiscard]] Output compile(const std::string& source, std::span<const backend::SourceFile* const> headers,
                               std::span<const std::string> options, std::string_view precompiled_key = "") const;
  /// Compiles with a precompiled header where this version has them, and gives the same result as `compile`.
  /// `identity` stands for NVRTC and the toolkit's headers.
  [[nodiscard]] Output compile_precompiled(const std::string& source, std::vector<const backend::SourceFile*> headers,
                                           std::span<const std::string> options, const std::string& identity) const;
  /// Runs the nvJitLink that belongs to this NVRTC. Throws Error if that isn't installed, or dies.
  [[nodiscard]] Output link(std::span<const source::LinkInput> inputs, std::span<const std::string> options) const;

 private:
  explicit NvrtcLibrary(std::filesystem::path path);

  std::filesystem::path path_;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;
};

}  // namespace kiln::cuda

#pragma once

#include <kiln/device.hpp>
#include <kiln/export.hpp>
#include <kiln/kernel.hpp>
#include <kiln/options.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace kiln {

namespace detail {
class EngineState;
}

struct Stats {
  std::uint64_t compiles = 0;  ///< Variants built, not found; those that failed too.
  std::uint64_t disk_hits = 0;
  std::uint64_t launches = 0;
  std::uint64_t uploaded_bytes = 0;  ///< Of closures, to constant and global memory.
};

/// Hands out devices and kernels, which may outlive it. Any thread may use it. Copies are handles to the same engine.
class KILN_API Engine {
 public:
  Engine();
  explicit Engine(const EngineOptions& options);
  // A handle is never empty, so a move copies.
  Engine(const Engine&) = default;
  Engine& operator=(const Engine&) = default;
  ~Engine() = default;

  /// The device that KILN_DEVICE names; or else the GPU of the current CUDA context, the first GPU, or "cpu".
  [[nodiscard]] Device device() const;
  /// "cpu", "cuda" or "cuda:N".
  [[nodiscard]] Device device(std::string_view name) const;

  /// Reads the headers that the source includes now, and compiles nothing yet.
  [[nodiscard]] Kernel kernel(std::string_view source, std::string_view entry, const KernelOptions& options = {}) const;
  /// Also looks for headers in the file's own folder.
  [[nodiscard]] Kernel kernel_file(const std::filesystem::path& file, std::string_view entry,
                                   const KernelOptions& options = {}) const;

  [[nodiscard]] Stats stats() const;

 private:
  std::shared_ptr<detail::EngineState> state_;
};

}  // namespace kiln

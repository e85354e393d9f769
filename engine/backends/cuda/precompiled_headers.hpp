#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

namespace kiln::cuda {

/// The precompiled headers of a worker. NVRTC can use one only in the process that made it, and doesn't notice that a
/// header has changed, so each has a key that stands for all that it was made from. Only one thread may use this.
class PrecompiledHeaders {
 public:
  PrecompiledHeaders() = default;
  PrecompiledHeaders(const PrecompiledHeaders&) = delete;
  PrecompiledHeaders& operator=(const PrecompiledHeaders&) = delete;
  ~PrecompiledHeaders();

  /// Returns the option with which NVRTC uses that key's header, or makes it. It is empty if there is nowhere to write.
  [[nodiscard]] std::string begin_compile(std::string_view key);
  /// Keeps the header that the compile made, if any. Returns the log as it would be with no precompiled header.
  [[nodiscard]] std::string end_compile(std::string_view key, std::string log);

 private:
  struct Header {
    std::string key;
    int descriptor = -1;  ///< The file has no name, so it goes when the process does.
    std::string log;      ///< What NVRTC said while it parsed the header.
  };

  std::deque<Header> headers_;  ///< The last one used comes first.
};

}  // namespace kiln::cuda

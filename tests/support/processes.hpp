#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

// What /proc says of workers.
namespace kiln::test {

[[nodiscard]] inline std::filesystem::path folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

/// The text of a file in /proc, as far as it can still be read.
[[nodiscard]] inline std::string proc_text(const std::filesystem::path& file) {
  std::string text;
  std::getline(std::ifstream(file), text, '\x7F');
  return text;
}

/// The living processes of a host's workers. Each worker has two.
[[nodiscard]] inline std::vector<pid_t> worker_processes(pid_t host = ::getpid()) {
  const std::string arguments = std::string("--worker-of") + '\0' + std::to_string(host) + '\0';
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (proc_text(entry.path() / "cmdline").ends_with(arguments)) found.push_back(std::stoi(entry.path().filename()));
  }
  return found;
}

[[nodiscard]] inline bool has_nvrtc_loaded(pid_t process = ::getpid()) {
  return proc_text(folder_of(process) / "maps").find("libnvrtc") != std::string::npos;
}

}  // namespace kiln::test

// The program in which the library runs NVRTC.

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "engine/backends/cuda/nvrtc_request.hpp"
#include "engine/support/process/worker_main.hpp"

namespace {

/// Enters the host's directory for one request, since an option may hold a relative path. An idle worker stays out of
/// it, so that it can be unmounted.
class HostDirectory {
 public:
  explicit HostDirectory(const std::filesystem::path& path) { std::filesystem::current_path(path, ignored_); }
  HostDirectory(const HostDirectory&) = delete;
  HostDirectory& operator=(const HostDirectory&) = delete;
  ~HostDirectory() { std::filesystem::current_path("/", ignored_); }

 private:
  std::error_code ignored_;
};

}  // namespace

int main(int argc, char** argv) {
  kiln::serve_if_worker({argv, argv + argc}, [](std::string_view request) {
    const HostDirectory directory(kiln::cuda::working_directory_of(request));
    return kiln::cuda::answer_nvrtc_request(request);
  });
  (void)std::fputs("kiln's library starts this program, to compile for GPUs. It has no other use.\n", stderr);
  return EXIT_FAILURE;
}

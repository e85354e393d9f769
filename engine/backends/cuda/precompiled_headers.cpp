#include "engine/backends/cuda/precompiled_headers.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "engine/support/process/worker_main.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

/// One for a kernel, and one for the probe of its attributes. With CUB, each takes 160 MB.
constexpr std::size_t most_headers = 2;

[[nodiscard]] std::filesystem::path new_header_file() { return worker_scratch_folder() / "head.pch"; }

[[nodiscard]] std::string path_of(int descriptor) { return concat("/proc/self/fd/", descriptor); }

/// Removes the line that has these words, and returns where it was, or `npos`.
std::size_t remove_line(std::string& log, std::string_view words) {
  const std::size_t at = log.find(words);
  if (at == npos) return npos;
  const std::size_t start = log.rfind('\n', at) + 1;
  log.erase(start, std::min(log.find('\n', at), log.size()) + 1 - start);
  return start;
}

}  // namespace

PrecompiledHeaders::~PrecompiledHeaders() {
  for (const Header& header : headers_) ::close(header.descriptor);
}

std::string PrecompiledHeaders::begin_compile(std::string_view key) {
  if (const auto found = std::ranges::find(headers_, key, &Header::key); found != headers_.end()) {
    std::rotate(headers_.begin(), found, found + 1);
    return "--use-pch=" + path_of(headers_.front().descriptor);
  }
  if (worker_scratch_folder().empty() || ::mkdir(worker_scratch_folder().c_str(), S_IRWXU) != 0) return "";
  return "--create-pch=" + new_header_file().string();
}

std::string PrecompiledHeaders::end_compile(std::string_view key, std::string log) {
  if (!headers_.empty() && headers_.front().key == key) {
    const Header& header = headers_.front();
    const std::string file = concat("precompiled header file \"", path_of(header.descriptor), '"');
    if (remove_line(log, "using " + file) != npos) return header.log + log;
    (void)remove_line(log, file);
    return log;
  }
  const std::size_t head_log_end =
      remove_line(log, concat("creating precompiled header file \"", new_header_file().native()));
  const int descriptor = head_log_end == npos ? -1 : ::open(new_header_file().c_str(), O_RDONLY | O_CLOEXEC);
  std::error_code ignored;
  std::filesystem::remove_all(worker_scratch_folder(), ignored);
  if (descriptor < 0) return log;
  headers_.push_front({std::string(key), descriptor, log.substr(0, head_log_end)});
  if (headers_.size() > most_headers) {
    ::close(headers_.back().descriptor);
    headers_.pop_back();
  }
  return log;
}

}  // namespace kiln::cuda

#include "engine/backends/cpu/plugin/precompiled_headers.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace kiln::cpu {
namespace {

/// With much of the standard library, each takes about 20 MB.
constexpr std::size_t most_headers = 4;

struct RecentHeaders {
  std::mutex mutex;
  std::vector<std::shared_ptr<const PrecompiledHeader>> headers;  ///< The last one used comes first.
};

[[nodiscard]] RecentHeaders& recent_headers() {
  static auto* const recent = new RecentHeaders;  // Never freed: the host's destructors may compile.
  return *recent;
}

}  // namespace

std::shared_ptr<const PrecompiledHeader> find_precompiled(const Head& head, const clang::CompilerInvocation& invocation,
                                                          const llvm::MemoryBuffer& source,
                                                          llvm::vfs::FileSystem& files) {
  auto& [mutex, headers] = recent_headers();
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(headers, head.key, &PrecompiledHeader::key);
  if (found == headers.end() || !(*found)->preamble.CanReuse(invocation, source, bounds_of(head), files))
    return nullptr;
  std::rotate(headers.begin(), found, found + 1);
  return headers.front();
}

void keep_precompiled(std::shared_ptr<const PrecompiledHeader> header) {
  auto& [mutex, headers] = recent_headers();
  const std::lock_guard lock(mutex);
  headers.insert(headers.begin(), std::move(header));
  headers.resize(std::min(headers.size(), most_headers));
}

}  // namespace kiln::cpu

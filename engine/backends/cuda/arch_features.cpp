#include "engine/backends/cuda/arch_features.hpp"

#include <algorithm>

#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

[[nodiscard]] bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return text.find(part) != npos; });
}

}  // namespace

bool tests_for_arch_features(const backend::CompileJob& job) {
  const auto tests = [](std::string_view text) {
    return has_any_of(
        text, {"__CUDA_ARCH_FEAT_", "__CUDA_ARCH_SPECIFIC__", "__CUDA_ARCH_FAMILY_SPECIFIC__", "NV_HAS_FEATURE_SM_"});
  };
  const auto any_tests = [&](std::string_view text, std::span<const backend::SourceFile> headers) {
    return tests(text) || std::ranges::any_of(headers, tests, &backend::SourceFile::text);
  };
  return any_tests(job.source, job.headers) || std::ranges::any_of(job.link, [&](const source::LinkInput& input) {
           return input.kind == source::LinkInput::Kind::source && any_tests(input.bytes, input.headers);
         });
}

// The second is in the name of an undefined function, which is how <cuda/ptx> reports it.
bool lacks_arch_features(std::string_view log) {
  return has_any_of(
      log, {"not supported on .target", "_is_not_supported_before_SM_", "cannot be compiled for architecture"});
}

}  // namespace kiln::cuda

#include "engine/tool/doctor.hpp"

#include <kiln/engine.hpp>
#include <kiln/error.hpp>

#include <unistd.h>

#include <concepts>
#include <vector>

#include "cache/maintenance.hpp"
#include "engine/backends/cuda/driver/cuda_device.hpp"
#include "engine/backends/registry.hpp"
#include "engine/compile/manifest.hpp"
#include "engine/tool/workers.hpp"

#if KILN_HAS_CUDA
#include "engine/backends/cuda/driver/api.hpp"
#include "engine/backends/cuda/nvrtc_library.hpp"
#include "engine/backends/cuda/nvrtc_search.hpp"
#endif

namespace kiln::tool {
namespace {

class Checkup {
 public:
  /// `look` returns what it found, or throws the remedy.
  bool check(std::string_view name, const std::invocable auto& look) {
    try {
      return add(name, true, look());
    } catch (const std::exception& error) {
      return add(name, false, error.what());
    }
  }

  [[nodiscard]] Report report(bool ok) const {
    return {text_, Json::object({{"ok", ok}, {"checks", Json::array(rows_)}}), ok};
  }

 private:
  bool add(std::string_view name, bool found, const std::string& detail) {
    constexpr std::size_t name_width = 14;
    text_ += concat(found ? "ok       " : "missing  ", name, std::string(name_width - name.size(), ' '), detail, '\n');
    rows_.push_back(Json::object({{"name", name}, {"ok", found}, {found ? "found" : "remedy", detail}}));
    return found;
  }

  std::string text_;
  std::vector<Json> rows_;
};

[[nodiscard]] std::string limits_of(const backend::Compiler& compiler, std::optional<std::size_t> param_limit) {
  // Without a compiler, the limit is in the cached code.
  if (!compiler.identity()) return "";
  return concat("; ", with_commas(param_limit.value_or(compiler.max_param_bytes())), " bytes of parameters and ",
                with_commas(backend::constant_bank_bytes), " of constant memory");
}

[[nodiscard]] std::shared_ptr<const backend::Compiler> working_compiler(std::string_view target) {
  auto compiler = backend::compiler_for(target);
  if (!compiler->identity()) throw Error(compiler->remedy());
  return compiler;
}

[[nodiscard]] Kernel probe_kernel(const Engine& engine) { return engine.kernel("void probe(kiln::index) {}", "probe"); }

[[nodiscard]] Engine uncached_engine() { return Engine({.disk_cache = false, .cache_only = false}); }

[[nodiscard]] std::string look_at_driver() {
  if (const std::optional<std::string> why = cuda::why_no_gpu()) throw Error(*why);
#if KILN_HAS_CUDA
  return "for CUDA " + cuda::version_text(cuda::api().version);
#else
  return "";
#endif
}

[[nodiscard, maybe_unused]] std::string look_at_gpu(int ordinal) {
  const auto device = cuda::open_device(ordinal);
  return concat(device->description(), ", ", device->compiler()->target(),
                limits_of(*device->compiler(), device->param_limit()));
}

void check_gpus([[maybe_unused]] Checkup& checkup) {
#if KILN_HAS_CUDA
  int count = 0;
  cuda::api().device_count(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    checkup.check(concat("cuda:", ordinal), [&] { return look_at_gpu(ordinal); });
#endif
}

[[nodiscard]] std::string look_at_nvrtc() {
  constexpr std::string_view known_to_all = "sm_80";
  const auto compiler = working_compiler(known_to_all);
  (void)probe_kernel(uncached_engine()).plan(known_to_all, range(1));
  std::string found;
#if KILN_HAS_CUDA
  const cuda::NvrtcLibrary& nvrtc = cuda::NvrtcLibrary::open(cuda::find_nvrtc()->path);
  found = concat(nvrtc.version(), " in ", cuda::find_nvrtc()->path.string(), ", for sm_", nvrtc.architectures().front(),
                 " to sm_", nvrtc.architectures().back());
#endif
  return found + limits_of(*compiler, std::nullopt);
}

[[nodiscard]] std::string look_at_cuda_headers() {
#if KILN_HAS_CUDA
  const auto folders = cuda::toolkit_include_dirs(cuda::find_nvrtc()->path);
  if (folders.size() == 2) return concat(folders[0].string(), " and ", folders[1].string());
#endif
  throw Error(
      "kernels that include standard headers need the packages cuda-cccl and cuda-cudart-dev: install them "
      "beside NVRTC, or set CUDA_HOME");
}

[[nodiscard]] std::string look_at_llvm() {
  const auto compiler = working_compiler("cpu");
  const Engine engine = uncached_engine();
  const Device device = engine.device("cpu");
  probe_kernel(engine)(device.stream(), range(1));
  device.synchronize();
  return concat(compiler->identity().value_or(""), ", for ", compile::short_target(compiler->target()),
                limits_of(*compiler, std::nullopt));
}

[[nodiscard]] std::string look_at_cache(const std::string& cache_dir) {
  cache::Settings settings = cache::settings_from_environment(cache_dir);
  if (settings.directory.empty()) throw Error("there is no HOME, so every run compiles: set KILN_CACHE_DIR");
  settings.read_only_tiers.clear();
  const cache::TierStats own = cache::stats(settings).front();
  std::filesystem::path existing = std::filesystem::absolute(settings.directory);
  while (!std::filesystem::exists(existing)) existing = existing.parent_path();
  const bool writable = ::access(existing.c_str(), W_OK | X_OK) == 0;
  if (!writable && own.entries == 0)
    throw Error(concat(existing.string(), " can't be written: set KILN_CACHE_DIR to a folder that can"));
  return concat(settings.directory.string(), writable ? "" : ", read-only", ": ", with_commas(own.entries), " of ",
                with_commas(settings.max_entries), " entries, ", with_commas(own.bytes), " of ",
                with_commas(settings.max_bytes), " bytes");
}

[[nodiscard]] std::string look_at_tier(const std::filesystem::path& tier) {
  if (!std::filesystem::is_directory(tier))
    throw Error(concat(tier.string(), " isn't a folder: correct KILN_CACHE_TIERS"));
  return concat(tier.string(), ": ", counted(cache::stats({.directory = tier}).front().entries, "entry", "entries"));
}

}  // namespace

Report doctor(const std::string& cache_dir) {
  Checkup checkup;
  const bool gpu = checkup.check("driver", look_at_driver);
  if (gpu) check_gpus(checkup);
  const bool nvrtc = checkup.check("nvrtc", look_at_nvrtc);
  if (nvrtc) checkup.check("cuda headers", look_at_cuda_headers);
  const bool llvm = checkup.check("llvm", look_at_llvm);
  checkup.check("cpu", [] {
    return concat(uncached_engine().device("cpu").description(), ", ", counted(usable_cores(), "core", "cores"));
  });
  bool cache_ok = checkup.check("cache", [&] { return look_at_cache(cache_dir); });
  if (cache_ok) {
    for (const std::filesystem::path& tier : cache::settings_from_environment(cache_dir).read_only_tiers)
      cache_ok &= checkup.check("cache tier", [&] { return look_at_tier(tier); });
  }
  return checkup.report(cache_ok && (gpu || nvrtc || llvm));
}

}  // namespace kiln::tool

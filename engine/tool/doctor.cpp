#include "engine/tool/doctor.hpp"

#include <kiln/engine.hpp>
#include <kiln/error.hpp>

#include <unistd.h>

#include <vector>

#include "cache/maintenance.hpp"
#include "engine/backends/registry.hpp"

namespace kiln::tool {
namespace {

class Checkup final : public backend::Checkup {
 public:
  bool check(std::string_view name, const std::function<std::string()>& look) override {
    try {
      return add(name, true, look());
    } catch (const std::exception& error) {
      return add(name, false, error.what());
    }
  }

  void try_compile(std::string_view target) override {
    if (const auto compiler = backend::compiler_for(target); !compiler->identity()) throw Error(compiler->remedy());
    (void)empty_kernel().plan(target, range(1));
  }

  void try_launch(std::string_view name) override {
    const Device device = engine_.device(name);
    empty_kernel()(device.stream(), range(1));
    device.synchronize();
  }

  [[nodiscard]] Report report(bool ok) const {
    return {text_, Json::object({{"ok", ok}, {"checks", Json::array(rows_)}}), ok};
  }

 private:
  [[nodiscard]] Kernel empty_kernel() const { return engine_.kernel("void probe(kiln::index) {}", "probe"); }

  bool add(std::string_view name, bool found, const std::string& detail) {
    constexpr std::size_t name_width = 14;
    text_ += concat(found ? "ok       " : "missing  ", name,
                    std::string(name_width - std::min(name.size(), name_width - 1), ' '), detail, '\n');
    rows_.push_back(Json::object({{"name", name}, {"ok", found}, {found ? "found" : "remedy", detail}}));
    return found;
  }

  Engine engine_{{.disk_cache = false, .cache_only = false}};
  std::string text_;
  std::vector<Json> rows_;
};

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
  const bool has_back_end = backend::Registry().check(checkup);
  bool cache_ok = checkup.check("cache", [&] { return look_at_cache(cache_dir); });
  if (cache_ok) {
    for (const std::filesystem::path& tier : cache::settings_from_environment(cache_dir).read_only_tiers)
      cache_ok &= checkup.check("cache tier", [&] { return look_at_tier(tier); });
  }
  return checkup.report(cache_ok && has_back_end);
}

}  // namespace kiln::tool

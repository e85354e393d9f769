#include "tests/bench/harness/bench.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace kiln::bench {
namespace {

[[nodiscard]] std::vector<Benchmark>& registry() {
  static std::vector<Benchmark> benchmarks;
  return benchmarks;
}

}  // namespace

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("this doesn't hold: " + what);
}

Session::Session() {
  std::string pattern = (std::filesystem::temp_directory_path() / "kiln-bench-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  folder_ = pattern;
}

Session::~Session() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

Engine Session::engine(std::string_view cache, EngineOptions options) const {
  options.cache_dir = folder_ / cache;
  return Engine(options);
}

Device Session::device(const Engine& engine, std::string_view name) {
  try {
    const Device device = engine.device(name);
    engine.kernel(never_compiled("void probe(kiln::index) {}"), "probe")(device.stream(), range(1));
    device.synchronize();
    note(device.name() + " is " + device.description());
    return device;
  } catch (const Error& error) {
    throw Skipped(error.what());
  }
}

std::string Session::never_compiled(std::string_view source) {
  return std::string(source) + "\n// " + folder_.filename().string() + " " + std::to_string(++sources_) + "\n";
}

void Session::note(std::string line) {
  if (std::ranges::find(notes_, line) == notes_.end()) notes_.push_back(std::move(line));
}

Registration::Registration(const Benchmark& benchmark) noexcept { registry().push_back(benchmark); }

std::vector<Benchmark> registered() {
  std::vector<Benchmark> benchmarks = registry();
  std::ranges::sort(benchmarks, {}, &Benchmark::name);
  return benchmarks;
}

}  // namespace kiln::bench

// Launches many variants from many threads, round after round, and fails if memory grows once all have been seen.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <map>
#include <span>
#include <stdexcept>

#include "tests/soak/memory.hpp"
#include "tests/soak/workload.hpp"

namespace kiln::soak {
namespace {

constexpr std::size_t warm_up_rounds = 3;

constexpr const char* usage = R"(kiln_soak [FLAG NUMBER]...   on the default device, or the one that KILN_DEVICE names
  --launches 1000000   at least this many in all
  --variants 2000      each is compiled once, into a cache that is then removed
  --threads 8          each kernel is launched by two of them
  --rounds 12          each launches every variant, then reads the memory in use; the first 3 warm up
  --leak 0             bytes to leak on the device in each round, to see the test fail
)";

struct Settings {
  std::size_t launches = 1'000'000;
  std::size_t variants = 2000;
  std::size_t threads = 8;
  std::size_t rounds = 12;
  std::size_t leak = 0;
};

[[nodiscard]] Settings parse(const std::vector<std::string>& words) {
  Settings settings;
  const std::map<std::string, std::pair<std::size_t*, std::size_t>> flags{
      {"--launches", {&settings.launches, 1}},
      {"--variants", {&settings.variants, 1}},
      {"--threads", {&settings.threads, 1}},
      {"--rounds", {&settings.rounds, warm_up_rounds + 2}},
      {"--leak", {&settings.leak, 0}}};
  for (std::size_t i = 0; i < words.size(); i += 2) {
    if (!flags.contains(words[i])) throw std::invalid_argument(words[i] + " is no flag");
    const auto [value, least] = flags.at(words[i]);
    const std::string text = i + 1 < words.size() ? words[i + 1] : "";
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *value);
    if (error != std::errc() || end != text.data() + text.size() || *value < least)
      throw std::invalid_argument(words[i] + " takes a whole number of at least " + std::to_string(least));
  }
  return settings;
}

class TemporaryCache {
 public:
  TemporaryCache() {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make the folder " + path_);
  }
  TemporaryCache(const TemporaryCache&) = delete;
  TemporaryCache& operator=(const TemporaryCache&) = delete;
  ~TemporaryCache() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "kiln-soak-XXXXXX";
};

[[nodiscard]] std::vector<Worker> make_workers(const Engine& engine, const Device& device, const Settings& settings) {
  const std::vector<Family> families = make_families(engine, settings.variants);
  std::vector<Worker> workers;
  for (std::size_t thread = 0; thread < settings.threads; ++thread) {
    // Each kernel goes to two threads. They reach it at different times, so neither waits for the other's compiles.
    std::vector<Family> own;
    for (const std::size_t offset : {thread, thread + 1}) {
      for (std::size_t i = offset % settings.threads; i < std::max(families.size(), settings.threads);
           i += settings.threads)
        own.push_back(families[i % families.size()]);
    }
    workers.emplace_back(device, std::move(own), settings.variants);
  }
  return workers;
}

void run_round(std::vector<Worker>& workers, std::size_t repeats) {
  std::vector<std::future<void>> running;
  running.reserve(workers.size());
  for (Worker& worker : workers)
    running.push_back(std::async(std::launch::async, &Worker::run_round, &worker, repeats));
  for (std::future<void>& one : running) one.get();
}

[[nodiscard]] double in_mebibytes(std::int64_t bytes) { return static_cast<double>(bytes) / mebibyte; }

void print_sample(std::size_t round, double seconds, const Stats& stats, const std::vector<Reading>& readings) {
  if (round == 1) {
    std::printf("round  seconds  launches  compiles  reloads");
    for (const Reading& reading : readings) std::printf("  %8s MiB", reading.name.c_str());
    std::printf("\n");
  }
  std::printf("%5zu  %7.1f  %8lu  %8lu  %7lu", round, seconds, stats.launches, stats.compiles, stats.disk_hits);
  for (const Reading& reading : readings) std::printf("  %12.2f", in_mebibytes(reading.bytes));
  std::printf("%s\n", round <= warm_up_rounds ? "  warm-up" : "");
  std::fflush(stdout);
}

/// Growth counts only if it shows in both of the last two samples, so that a brief peak isn't taken for a leak.
[[nodiscard]] bool report_growth(std::span<const std::vector<Reading>> samples) {
  bool flat = true;
  for (std::size_t kind = 0; kind < samples.front().size(); ++kind) {
    const Reading& warm = samples[warm_up_rounds - 1][kind];
    const std::int64_t growth = std::min(samples.back()[kind].bytes, samples.last(2)[0][kind].bytes) - warm.bytes;
    flat = flat && growth <= warm.noise;
    std::printf("%s: %s memory grew by %.2f MiB after the warm-up, and may by %.2f\n",
                growth <= warm.noise ? "flat" : "FAILED", warm.name.c_str(), in_mebibytes(growth),
                in_mebibytes(warm.noise));
  }
  return flat;
}

[[nodiscard]] bool soak(const Settings& settings) {
  const auto start = std::chrono::steady_clock::now();
  const TemporaryCache cache;
  const Engine engine({.cache_dir = cache.path()});
  const Device device = engine.device();
  std::printf("%s (%s), %zu threads\n", device.name().c_str(), device.description().c_str(), settings.threads);

  std::vector<Worker> workers = make_workers(engine, device, settings);
  std::size_t visits = 0;
  for (const Worker& worker : workers) visits += settings.rounds * worker.variants();
  std::vector<Buffer<char>> leaked;
  std::vector<std::vector<Reading>> samples;
  for (std::size_t round = 1; round <= settings.rounds; ++round) {
    run_round(workers, (settings.launches - 1) / visits + 1);
    leaked.push_back(device.zeros<char>(settings.leak));
    device.synchronize();
    samples.push_back(read_memory(device));
    print_sample(round, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), engine.stats(),
                 samples.back());
  }
  if (engine.stats().compiles != settings.variants) throw std::runtime_error("the variants weren't compiled once each");
  return report_growth(samples);
}

}  // namespace
}  // namespace kiln::soak

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (std::ranges::find(words, "--help") != words.end()) {
    std::printf("%s", kiln::soak::usage);
    return EXIT_SUCCESS;
  }
  try {
    return kiln::soak::soak(kiln::soak::parse(words)) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "%s\n%s", error.what(), kiln::soak::usage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "FAILED: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

// consumer run FOLDER     runs the README's kernel and an embedded one, and checks that all of kiln came from FOLDER
// consumer write FOLDER   writes the embedded files there
#include <kiln/kiln.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "consumer_kernels.hpp"

struct Model {
  int order;
  std::vector<double> weights;
  kiln::Buffer<double> heat;
};
KILN_ADAPT(Model, order, weights, heat);

namespace {

void run_kernels() {
  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  const kiln::Kernel warm = engine.kernel(R"(
    void warm(kiln::index i, const auto& model, double dt) {
      for (int k = 0; k < model.order; ++k) model.heat[i] += dt * model.weights[k];
    })",
                                          "warm", {.fold_integers = true});
  const Model model{3, std::vector<double>(100'000, 2.0), device.zeros<double>(1000)};
  warm(device.stream(), kiln::range(1000), model, 0.5);

  const kiln::Kernel answer =
      engine.kernel_file("kernels/answer.cu", "answer", {.include_dirs = {"include"}, .files = consumer_kernels()});
  const auto out = device.zeros<int>(1);
  answer(device.stream(), kiln::range(1), out, 4);
  std::cout << "heat=" << model.heat.download()[999] << " embedded=" << out.download()[0]
            << " compiles=" << engine.stats().compiles << '\n';
}

bool catches_errors() {
  try {
    (void)kiln::Engine().device("none");
  } catch (const kiln::Error&) {
    return true;
  }
  return false;
}

/// Compiles for a GPU, so that `loaded_from` can see whether a worker did it.
void plan_for_gpu() {
  try {
    const kiln::Engine engine({.disk_cache = false, .cache_only = false});
    (void)engine.kernel("void nothing(kiln::index) {}", "nothing").plan("sm_90", kiln::range(1));
  } catch (const kiln::Error& error) {
    if (std::string(error.what()).find("the compiling process") != std::string::npos) throw;
    std::cout << "Skipped the worker: " << error.what() << '\n';
  }
}

bool loaded_from(const std::string& folder) {
  std::ifstream maps("/proc/self/maps");
  bool has_plugin = false;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libnvrtc") != std::string::npos) {
      std::cout << "NVRTC is in this process, so the worker wasn't found\n";
      return false;
    }
    if (line.find("/libkiln") == std::string::npos) continue;
    if (line.find(folder) == std::string::npos) {
      std::cout << "loaded from outside " << folder << ": " << line << '\n';
      return false;
    }
    has_plugin |= line.find("/libkiln-cpu") != std::string::npos;
  }
  return has_plugin;
}

void write_files(const std::filesystem::path& folder) {
  for (const auto& [name, bytes] : consumer_kernels()) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << bytes;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  try {
    if (std::string(argv[1]) == "write") {
      write_files(argv[2]);
      return EXIT_SUCCESS;
    }
    run_kernels();
    if (std::getenv("KILN_RECORD") == nullptr) plan_for_gpu();
    return catches_errors() && loaded_from(std::filesystem::canonical(argv[2])) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const kiln::Error& error) {
    std::cout << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

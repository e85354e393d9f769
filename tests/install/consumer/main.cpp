// consumer PREFIX: runs a kernel, and checks that all of kiln came from the installation at PREFIX.
#include <kiln/kiln.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

struct Line {
  int slope;
  int intercept;
};
KILN_ADAPT(Line, slope, intercept);

namespace {

bool kernel_is_right() {
  const kiln::Engine engine;
  const kiln::Device device = engine.device();
  const auto out = device.zeros<int>(4);
  const kiln::Kernel draw = engine.kernel(
      "void draw(kiln::index i, const auto& out, const auto& line) { out[i] = line.slope * i + line.intercept; }",
      "draw");
  draw(device.stream(), kiln::range(out.size()), out, kiln::fold(Line{3, 1}));
  std::cout << "ran on " << device.name() << '\n';
  return out.download() == std::vector{1, 4, 7, 10};
}

bool loaded_from(const std::string& prefix) {
  std::ifstream maps("/proc/self/maps");
  int mappings = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/libkiln") == std::string::npos) continue;
    if (line.find(prefix) == std::string::npos) {
      std::cout << "loaded from outside the installation: " << line << '\n';
      return false;
    }
    ++mappings;
  }
  return mappings > 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return argc == 2 && kernel_is_right() && loaded_from(std::filesystem::canonical(argv[1])) ? EXIT_SUCCESS
                                                                                              : EXIT_FAILURE;
  } catch (const kiln::Error& error) {
    std::cout << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

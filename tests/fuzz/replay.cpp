// Runs a fuzz target on each file of a folder, with any compiler.

#include <filesystem>
#include <fstream>
#include <iterator>
#include <vector>

#include "tests/fuzz/fuzz.hpp"

int main(int argc, char** argv) {
  kiln::fuzz::require(argc == 2 && !std::filesystem::is_empty(argv[1]), "the one argument is a folder of inputs");
  for (const std::filesystem::directory_entry& input : std::filesystem::directory_iterator(argv[1])) {
    std::fprintf(stderr, "%s\n", input.path().c_str());
    std::ifstream file(input.path(), std::ios::binary);
    kiln::fuzz::require(file.is_open(), "the input can be read");
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
}

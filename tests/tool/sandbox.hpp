#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/cache/child.hpp"
#include "tests/support/devices.hpp"

namespace kiln::test {

using Strings = std::vector<std::string>;

inline const std::string cache_only = "KILN_CACHE_ONLY=1";
inline const std::string no_nvrtc = "KILN_NVRTC=/no/such/libnvrtc.so";
inline const std::string no_llvm = "KILN_CPU_PLUGIN=/no/such/plugin.so";
inline const std::filesystem::path samples = KILN_TOOL_SAMPLES;

[[nodiscard]] inline std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

[[nodiscard]] inline std::size_t count_of(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

/// The arguments for a series of launches: "length=1" to "length=6".
[[nodiscard]] inline Strings series(const std::string& name, int first, int last, Strings more = {}) {
  for (int value = first; value <= last; ++value) more.push_back(name + "=" + std::to_string(value));
  return more;
}

/// A program, started with `settings` of the form NAME=VALUE in its environment; a bare NAME is taken out of it.
class Process {
 public:
  Process(const std::filesystem::path& folder, Strings command, const Strings& settings)
      : child_([&] {
          for (const std::string& setting : settings) {
            const std::string name = setting.substr(0, setting.find('='));
            name == setting ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), &setting[name.size() + 1], 1);
          }
          const int output = ::creat((output_.path() / "text").c_str(), 0600);
          std::vector<char*> argv;
          for (std::string& argument : command) argv.push_back(argument.data());
          argv.push_back(nullptr);
          return ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0 &&
                 ::chdir(folder.c_str()) == 0 && ::execv(argv[0], argv.data()) == 0;
        }) {}

  [[nodiscard]] Child& child() { return child_; }
  /// Waits, and gives all that it printed, and then "[ok]" or "[failed]".
  [[nodiscard]] std::string output() {
    const bool succeeded = child_.succeeded();
    return contents_of(output_.path() / "text") + (succeeded ? "[ok]" : "[failed]");
  }

 private:
  TempDir output_;
  Child child_;
};

/// A folder with an empty cache, in which tests/tool/host.cpp and the kiln command run.
class Sandbox : public TempDir {
 public:
  [[nodiscard]] Process start(const char* program, Strings arguments, Strings settings = {}) const {
    arguments.insert(arguments.begin(), program);
    settings.insert(settings.begin(), {"KILN_CACHE_DIR=cache", "KILN_CACHE_TIERS", "KILN_LOG"});
    return {path(), std::move(arguments), settings};
  }
  std::string host(const Strings& arguments, const Strings& settings = {}) const {
    return start(KILN_TEST_HOST, arguments, settings).output();
  }

  [[nodiscard]] std::string read(const std::filesystem::path& name) const { return contents_of(path() / name); }
  /// The files of the cache entries, sorted.
  [[nodiscard]] std::vector<std::filesystem::path> entries(const std::filesystem::path& cache = "cache") const {
    std::vector<std::filesystem::path> found;
    std::error_code missing;
    for (const auto& file : std::filesystem::recursive_directory_iterator(path() / cache, missing)) {
      if (file.path().extension() == ".entry") found.push_back(file.path().lexically_relative(path() / cache));
    }
    std::ranges::sort(found);
    return found;
  }

  /// Writes a kernel that stores the VALUE of a header that is two includes deep. Returns the host's arguments.
  Strings write_tree(const std::string& target = "cpu", const std::string& tree = "tree") const {
    write(tree + "/step.cu", "#include <outer.hpp>\nvoid step(kiln::index i, auto out, auto) { out[i] = VALUE; }\n");
    write(tree + "/second/outer.hpp", "#include <inner.hpp>\n");
    write(tree + "/second/inner.hpp", "#define VALUE 1\n");
    std::filesystem::create_directories(path() / tree / "first");
    return {"target=" + target, "file=" + tree + "/step.cu", "include=" + tree + "/first",
            "include=" + tree + "/second"};
  }
  /// Writes a kernel that compiles only if `order` is folded. The length of `weights` needn't be.
  std::string write_kernel_needing_its_fold() const {
    write("needs.cu", R"(void step(kiln::index i, const auto& out, const auto& model) {
      constexpr int order = kiln::type_of<decltype(model)>::order;
      out[i] = order + 10.0 * static_cast<double>(model.weights.size());
    })");
    return "file=needs.cu";
  }
};

/// Calls `body(target)` in a subcase for each compiler that is present.
void on_each_target(const std::invocable<std::string> auto& body) {
  if (has_cpu()) {
    SUBCASE("cpu") { body("cpu"); }
  }
  if (has_nvrtc()) {
    SUBCASE("sm_90") { body("sm_90"); }
  }
}

}  // namespace kiln::test

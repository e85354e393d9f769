#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "tests/bench/harness/bench.hpp"

namespace kiln::bench::include_cost {
namespace {

namespace fs = std::filesystem;

constexpr int repeats = 9;
constexpr double allowance_seconds = 0.5;

const fs::path include_folder = KILN_BENCH_INCLUDE_DIR;

/// Every standard header that one of kiln's public headers names.
[[nodiscard]] std::set<std::string> standard_headers() {
  const std::string lead = "#include <";
  std::set<std::string> headers;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(include_folder)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with(lead) && !line.starts_with(lead + "kiln/"))
        headers.insert(line.substr(lead.size(), line.find('>') - lead.size()));
    }
  }
  return headers;
}

/// The processor time of compiling a file that only includes these. Other work on the machine hardly changes it.
[[nodiscard]] double compile_seconds(const std::set<std::string>& headers) {
  std::vector<std::string> command{KILN_BENCH_COMPILER, "-std=c++20", "-O2", "-I",
                                   include_folder,      "-S",         "-o",  "/dev/null"};
  for (const std::string& header : headers) command.insert(command.end(), {"-include", header});
  command.insert(command.end(), {"-xc++", "/dev/null"});
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  int status = -1;
  rusage usage{};
  require(::posix_spawn(&process, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
              ::wait4(process, &status, 0, &usage) == process && status == 0,
          "the headers compile");
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

void run(Session& session) {
  if (!fs::exists(KILN_BENCH_COMPILER) || !fs::exists(include_folder))
    throw Skipped("it needs the compiler and the checkout that this program was built with");
  const std::set<std::string> standard = standard_headers();
  const std::vector<double> times =
      medians(repeats, {[] { return compile_seconds({"kiln/kiln.hpp"}); }, [&] { return compile_seconds(standard); }});
  session.add({"including <kiln/kiln.hpp>", times[0], "its " + std::to_string(standard.size()) + " standard headers",
               times[1], at_most(1 + allowance_seconds / times[1])});
  session.note("<kiln/kiln.hpp> adds " + format(std::max(times[0] - times[1], 0.0), Unit::seconds) + " with " +
               KILN_BENCH_COMPILER + ", and may add " + format(allowance_seconds, Unit::seconds));
}

const Registration entry({"include", "what <kiln/kiln.hpp> adds to a host's compile", run});

}  // namespace
}  // namespace kiln::bench::include_cost

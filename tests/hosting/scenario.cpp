#include "tests/hosting/scenario.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace {
bool is_forked_child = false;
}

/// In a forked child, LeakSanitizer would report all that the parent's other threads held as leaked.
extern "C" int __lsan_is_turned_off() { return is_forked_child ? 1 : 0; }

namespace kiln::test {
namespace {

constexpr const char* variation_variable = "KILN_TEST_VARIATION";
constexpr std::chrono::seconds scenario_limit{90};
constexpr std::chrono::seconds step_limit{60};

[[nodiscard]] bool becomes_true(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

/// Waits for a process, and says how it failed. Returns "" if it exited in time with status 0.
[[nodiscard]] std::string bad_end_of(pid_t process, std::chrono::seconds limit) {
  int status = -1;
  if (!becomes_true([&] { return ::waitpid(process, &status, WNOHANG) != 0; }, limit)) {
    ::kill(process, SIGKILL);
    ::waitpid(process, &status, 0);
    return "it hung";
  }
  if (WIFSIGNALED(status)) return "it died of signal " + std::to_string(WTERMSIG(status));
  return status == 0 ? "" : "it exited with " + std::to_string(WEXITSTATUS(status));
}

[[nodiscard]] std::string run_process(const std::string& variation) {
  const TempDir folder;
  const std::filesystem::path output = folder.path() / "output";
  const ScopedEnv temporaries("TMPDIR", folder.path().string());
  const ScopedEnv chosen(variation_variable, variation);
  const ScopedEnv no_log("KILN_LOG", std::nullopt);

  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string filter = std::string("--test-case=") + doctest::getContextOptions()->currentTest->m_name;
  std::ranges::replace(filter, ',', '?');
  std::string quiet = "--quiet";
  const std::array<char*, 4> words{program.data(), filter.data(), quiet.data(), nullptr};

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const int error = ::posix_spawn(&process, words[0], &files, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  REQUIRE(error == 0);

  const std::string bad_end = bad_end_of(process, scenario_limit);
  std::ostringstream printed;
  printed << std::ifstream(output).rdbuf();
  CHECK_MESSAGE(bad_end.empty(), (variation + ": " + bad_end + ", and printed:\n" + printed.str()));
  CHECK_MESSAGE(std::filesystem::exists(folder.path() / "began"), "the process didn't reach its scenario");
  return printed.str();
}

[[nodiscard]] std::vector<std::string> present(const char* gpu, bool (*has_it)(),
                                               const std::vector<std::string>& suffixes) {
  std::vector<std::string> variations;
  if (std::getenv(variation_variable) != nullptr) return variations;
  for (const std::string& suffix : suffixes) {
    if (has_cpu()) variations.push_back("cpu" + suffix);
    if (has_it()) variations.push_back(gpu + suffix);
  }
  return variations;
}

}  // namespace

std::string output_of(const std::vector<std::string>& variations, const Scenario& scenario) {
  if (const char* variation = std::getenv(variation_variable)) {
    std::ofstream(std::filesystem::temp_directory_path() / "began") << variation;
    expect_part(error_of([&] { scenario(variation); }), "(nothing was thrown)", __LINE__);
    std::exit(0);
  }
  std::string printed;
  for (const std::string& variation : variations) printed += run_process(variation);
  return printed;
}

void run_silently(const std::vector<std::string>& variations, const Scenario& scenario) {
  const std::string printed = output_of(variations, scenario);
  CHECK_MESSAGE(printed.empty(), printed);
}

std::vector<std::string> devices(const std::vector<std::string>& suffixes) {
  return present("cuda", has_gpu, suffixes);
}

std::vector<std::string> targets(const std::vector<std::string>& suffixes) {
  return present("sm_90", has_nvrtc, suffixes);
}

std::string first_word(const std::string& variation) { return variation.substr(0, variation.find(' ')); }

void in_fork(const std::function<void()>& body) {
  const pid_t child = ::fork();
  EXPECT(child >= 0);
  if (child == 0) {
    is_forked_child = true;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    expect_part(error_of(body), "(nothing was thrown)", __LINE__);
    std::exit(0);
  }
  const std::string bad_end = bad_end_of(child, step_limit);
  expect(bad_end.empty(), "the forked child to end well, but " + bad_end, __LINE__);
}

void expect(bool holds, std::string_view what, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d expected %s\n", line, std::string(what).c_str());
  ::_exit(1);
}

void expect_part(const std::string& text, std::string_view part, int line) {
  expect(text.find(part) != std::string::npos, '"' + std::string(part) + "\" in: " + text, line);
}

void wait_until(const std::function<bool()>& condition) { EXPECT(becomes_true(condition, step_limit)); }

}  // namespace kiln::test

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <string>

#include <kiln/error.hpp>

#include "engine/arguments/argument_buffer.hpp"
#include "engine/arguments/value.hpp"
#include "engine/support/process/mutex.hpp"

// The names in a hand-written `fields` can be learnt only by running it, and an empty vector has no object to run it
// on. A default-constructed one usually serves, but its pointers are null and the rule may follow them. So that run
// happens in a child process, once for each type. If it crashes, the type stays unknown.
namespace kiln::arguments {
namespace {

using detail::Describer;
using detail::Token;

constexpr int trial_timeout_ms = 10'000;
bool in_trial = false;

[[nodiscard]] std::vector<Word> run(Describer describer) {
  ArgumentBuffer buffer;
  buffer.flatten([describer](detail::ArgumentWriter& writer) { describer(writer); });
  return {buffer.words().begin(), buffer.words().end()};
}

/// Sends the words, then their count to show that none is missing.
[[noreturn]] void run_as_child(Describer describer, int output) {
  in_trial = true;
  ::prctl(PR_SET_DUMPABLE, 0);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP}) {
    (void)std::signal(signal, [](int /*signal*/) { ::_exit(1); });
  }
  const int nowhere = ::open("/dev/null", O_WRONLY);
  ::dup2(nowhere, STDOUT_FILENO);
  ::dup2(nowhere, STDERR_FILENO);
  try {
    std::vector<Word> words = run(describer);
    words.push_back(words.size());
    for (auto rest = std::as_bytes(std::span(words)); !rest.empty();) {
      const ssize_t written = ::write(output, rest.data(), rest.size());
      if (written <= 0) ::_exit(1);
      rest = rest.subspan(static_cast<std::size_t>(written));
    }
  } catch (...) {
    ::_exit(1);
  }
  ::_exit(0);
}

[[nodiscard]] std::string read_all(int input) {
  std::string bytes;
  std::array<char, 4096> chunk{};
  for (pollfd ready{input, POLLIN, 0};;) {
    const int events = ::poll(&ready, 1, trial_timeout_ms);
    const ssize_t count = events > 0 ? ::read(input, chunk.data(), chunk.size()) : events;
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return bytes;
    bytes.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

/// The words hold addresses of constants only, which are the same in both processes. Empty if the run failed.
[[nodiscard]] std::vector<Word> run_in_child(Describer describer) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return {};
  const pid_t child = ::fork();
  if (child == 0) run_as_child(describer, pipe[1]);
  ::close(pipe[1]);
  const std::string bytes = child > 0 ? read_all(pipe[0]) : "";
  ::close(pipe[0]);
  if (child > 0 && ::waitpid(child, nullptr, WNOHANG) == 0) {
    ::kill(child, SIGKILL);
    while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  std::vector<Word> words(bytes.size() / sizeof(Word));
  if (words.empty()) return {};
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(Word));
  if (words.back() != words.size() - 1) return {};
  words.pop_back();
  return words;
}

}  // namespace

std::span<const Word> description_of(Describer describer) {
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<Describer, std::vector<Word>>> known;
  if (const ProcessLock lock(mutex); known.get().contains(describer)) return known.get()[describer];

  std::vector<Word> words{detail::head(Token::unknown)};
  try {
    words = run(describer);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a type that holds itself stays unknown.
  }
  const ProcessLock lock(mutex);
  return known.get().try_emplace(describer, std::move(words)).first->second;
}

}  // namespace kiln::arguments

void kiln::detail::ArgumentWriter::try_describe(Describer describer) {
  if (arguments::in_trial) {
    // The scope's depth starts again in each trial, so a type that holds itself is stopped here.
    static int nesting = 0;
    if (++nesting > max_depth) refuse(Fault::too_deep);
    describer(*this);
    --nesting;
    return;
  }
  const std::vector<Word> words = arguments::run_in_child(describer);
  if (words.empty()) put(head(Token::unknown));
  put_bytes(words.data(), words.size() * sizeof(Word));
}

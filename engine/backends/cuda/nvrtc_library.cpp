#include "engine/backends/cuda/nvrtc_library.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "engine/backends/backend.hpp"
#include "engine/backends/cuda/nvrtc_request.hpp"
#include "engine/backends/cuda/nvrtc_search.hpp"
#include "engine/backends/precompiled.hpp"
#include "engine/support/bytes.hpp"
#include "engine/support/installation.hpp"
#include "engine/support/process/toolchain_call.hpp"
#include "engine/support/process/worker_main.hpp"
#include "engine/support/process/worker_pool.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

constinit NoDestructor<WorkerPool> nvrtc_workers;

[[maybe_unused]] const int watching_nvrtc_workers = ::pthread_atfork(nullptr, nullptr, [] {
  if (WorkerPool* workers = nvrtc_workers.if_made()) workers->forget_workers();
});

[[nodiscard]] WorkerPool make_nvrtc_workers() {
  // There are at least two, so that one long compile holds up no other.
  return {{worker_program()}, std::max(backend::usable_cores(), 2U)};
}

/// While it compiles, NVRTC raises the stack's limit and replaces two signal handlers, which it puts back without their
/// flags. This restores them all when the last of the compiles that overlap has ended.
class SavedHostSettings {
 public:
  SavedHostSettings() {
    const ProcessLock lock(mutex);
    if (count++ != 0) return;
    ::getrlimit(RLIMIT_STACK, &stack_limit);
    for (Handler& handler : handlers) ::sigaction(handler.number, nullptr, &handler.action);
  }
  SavedHostSettings(const SavedHostSettings&) = delete;
  SavedHostSettings& operator=(const SavedHostSettings&) = delete;
  ~SavedHostSettings() {
    const ProcessLock lock(mutex);
    if (--count != 0) return;
    ::setrlimit(RLIMIT_STACK, &stack_limit);
    for (const Handler& handler : handlers) ::sigaction(handler.number, &handler.action, nullptr);
  }

 private:
  struct Handler {
    int number;
    struct sigaction action;
  };

  static inline constinit Mutex mutex;
  static inline constinit int count = 0;
  static inline constinit rlimit stack_limit{};
  static inline constinit std::array<Handler, 2> handlers{{{SIGINT, {}}, {SIGTERM, {}}}};
};

[[nodiscard]] std::string answer_in_this_process(std::string_view request) {
  std::string reply;
  ToolchainCall::compile([&] {
    const SavedHostSettings saved;
    reply = answer_nvrtc_request(request);
  });
  return reply;
}

[[nodiscard]] std::string ask_nvrtc(std::string_view request) {
  if (is_worker()) return answer_nvrtc_request(request);
  try {
    // Exit waits for a compile that has begun, so that its result can still reach the cache.
    const ExitDelay delay(ExitDelay::Kind::until_done);
    return nvrtc_workers.get(make_nvrtc_workers).ask(request);
  } catch (const NoWorker&) {
    return answer_in_this_process(request);
  }
}

[[nodiscard]] ByteWriter begin_request(const std::filesystem::path& library, NvrtcTask task) {
  std::error_code ignored;
  ByteWriter request;
  request.number(nvrtc_protocol);
  request.text(std::filesystem::current_path(ignored).native());
  request.text(library.native());
  request.text(nvrtc_remedy());
  request.number(task);
  return request;
}

[[nodiscard]] NvrtcLibrary::Output output_of(std::string_view request, std::span<const std::string> options) {
  const std::string reply = ask_nvrtc(request);
  ByteReader reader(reply);
  const auto text = [&reader] { return std::string(reader.text()); };
  return {reader.number<bool>(), text(), text(), text(), text(), {options.begin(), options.end()}};
}

}  // namespace

std::filesystem::path worker_program() {
  return find_installed(KILN_WORKER_NAME).value_or(own_folder() / KILN_WORKER_NAME);
}

NvrtcLibrary::NvrtcLibrary(std::filesystem::path path) : path_(std::move(path)) {
  const std::string reply = ask_nvrtc(begin_request(path_, NvrtcTask::describe).take());
  ByteReader reader(reply);
  major_ = reader.number<int>();
  minor_ = reader.number<int>();
  architectures_.resize(reader.count());
  for (int& architecture : architectures_) architecture = reader.number<int>();
  std::ranges::sort(architectures_);
}

const NvrtcLibrary& NvrtcLibrary::open(const std::filesystem::path& path) {
  static constinit Mutex mutex;
  static constinit NoDestructor<std::map<std::filesystem::path, NvrtcLibrary>> known;
  {
    const ProcessLock lock(mutex);
    if (const auto found = known.get().find(path); found != known.get().end()) return found->second;
  }
  // The lock isn't held meanwhile, since a fork would wait for it.
  NvrtcLibrary library(path);
  const ProcessLock lock(mutex);
  return known.get().emplace(path, std::move(library)).first->second;
}

void NvrtcLibrary::try_worker() const {
  (void)nvrtc_workers.get(make_nvrtc_workers).ask(begin_request(path_, NvrtcTask::describe).take());
}

std::string NvrtcLibrary::version() const { return concat(major_, '.', minor_); }

NvrtcLibrary::Output NvrtcLibrary::compile(const std::string& source,
                                           std::span<const backend::SourceFile* const> headers,
                                           std::span<const std::string> options,
                                           std::string_view precompiled_key) const {
  ByteWriter request = begin_request(path_, NvrtcTask::compile);
  request.text(source);
  request.number(headers.size());
  for (const backend::SourceFile* header : headers) {
    request.text(header->name);
    request.text(header->text);
  }
  request.number(options.size());
  for (const std::string& option : options) request.text(option);
  request.text(precompiled_key);
  return output_of(request.take(), options);
}

NvrtcLibrary::Output NvrtcLibrary::link(std::span<const source::LinkInput> inputs,
                                        std::span<const std::string> options) const {
  ByteWriter request = begin_request(path_, NvrtcTask::link);
  request.number(options.size());
  for (const std::string& option : options) request.text(option);
  request.number(inputs.size());
  for (const source::LinkInput& input : inputs) {
    request.number(input.kind);
    request.text(input.name);
    request.text(input.bytes);
  }
  try {
    return output_of(request.take(), options);
  } catch (const Error& error) {
    // A file that is cut short can crash nvJitLink.
    throw Error(concat("can't link ", join(inputs, ", ", &source::LinkInput::name), ": ", error.what()));
  }
}

NvrtcLibrary::Output NvrtcLibrary::compile_precompiled(const std::string& source,
                                                       std::vector<const backend::SourceFile*> headers,
                                                       std::span<const std::string> options,
                                                       const std::string& identity) const {
  if (const auto split = is_at_least(12, 8) ? backend::split_source(source) : std::nullopt) {
    std::vector<std::string> settings(options.begin(), options.end());
    settings.push_back(identity);
    const std::string key = split->key(headers, settings);
    // NVRTC precompiles only the directives that begin a source. The folder is the main source's, which doesn't exist.
    const backend::SourceFile head{"<kiln>/head", split->head};
    headers.push_back(&head);
    Output output = compile(concat("#include \"", head.name, "\"\n", split->rest), headers, options, key);
    if (output.compiled) return output;
    headers.pop_back();
  }
  return compile(source, headers, options);
}

}  // namespace kiln::cuda

#include "engine/backends/cuda/nvjitlink_request.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>
#include <kiln/error.hpp>

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

#include "engine/source/source_file.hpp"
#include "engine/support/process/worker_main.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

/// nvJitLink's interface is declared here, so that building kiln needs no further package. Each call returns 0 if it
/// succeeds.
class LoadedLinker {
 public:
  LoadedLinker(const std::filesystem::path& nvrtc, int major) : major_(major) {
    const std::string name = concat("libnvJitLink.so.", major);
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::canonical(nvrtc, ignored).parent_path();
    // The Python wheels of CUDA 12 have a folder for each library. A bare name is left to the loader.
    for (const auto& place : {folder, nvrtc.parent_path(), folder / "../../nvjitlink/lib", std::filesystem::path()}) {
      if (library_ == nullptr) library_ = ::dlopen((place / name).c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
    if (library_ == nullptr) {
      throw Error(concat("linking needs nvJitLink (", ::dlerror(),
                         "); install the package libnvjitlink beside NVRTC, in ", in_quotes(folder.string())));
    }
  }

  LoadedLinker(const LoadedLinker&) = delete;
  LoadedLinker& operator=(const LoadedLinker&) = delete;
  /// nvJitLink keeps pointers into a link that has been destroyed, so each link gets a fresh copy of it.
  ~LoadedLinker() { ::dlclose(library_); }

  /// A name with the version of the first release is in every release of that major version.
  template <class... Arguments>
  int call(std::string_view name, Arguments... arguments) const {
    const std::string symbol = concat("__nvJitLink", name, '_', major_, "_0");
    void* const address = ::dlsym(library_, symbol.c_str());
    if (address == nullptr) throw Error(concat("nvJitLink lacks ", symbol, "; install the package libnvjitlink again"));
    return reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
  }

  [[nodiscard]] std::string fetch(void* link, std::string_view what) const {
    std::size_t size = 0;
    if (call(concat("Get", what, "Size"), link, &size) != 0 || size == 0) return "";
    std::string bytes(size, '\0');
    return call(concat("Get", what), link, bytes.data()) == 0 ? bytes : "";
  }

 private:
  int major_;
  void* library_ = nullptr;
};

/// nvJitLink reports a second definition only on stderr, and then claims success.
/// This collects what a worker writes there. The stderr of a host is left alone.
class CapturedStderr {
 public:
  CapturedStderr() : file_(is_worker() ? ::memfd_create("stderr", MFD_CLOEXEC) : -1) {
    if (file_ < 0) return;
    original_ = ::dup(STDERR_FILENO);
    ::dup2(file_, STDERR_FILENO);
  }
  CapturedStderr(const CapturedStderr&) = delete;
  CapturedStderr& operator=(const CapturedStderr&) = delete;
  ~CapturedStderr() {
    if (file_ < 0) return;
    ::dup2(original_, STDERR_FILENO);
    ::close(original_);
    ::close(file_);
  }

  [[nodiscard]] std::string text() const {
    std::string text(static_cast<std::size_t>(std::max<off_t>(::lseek(file_, 0, SEEK_END), 0)), '\0');
    return ::pread(file_, text.data(), text.size(), 0) < 0 ? "" : text;
  }

 private:
  int file_;
  int original_ = -1;
};

}  // namespace

std::string answer_link_request(const std::filesystem::path& nvrtc, int major, ByteReader& input) {
  const LoadedLinker linker(nvrtc, major);
  std::vector<std::string> options(input.count());
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (std::string& option : options) pointers.push_back((option = input.text()).c_str());

  void* link = nullptr;
  bool linked = linker.call("Create", &link, static_cast<std::uint32_t>(pointers.size()), pointers.data()) == 0;
  if (link == nullptr) throw Error(concat("nvJitLink refuses one of these options: ", join(options, " ")));
  const auto destroy = [&linker](void** handle) { linker.call("Destroy", handle); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&link, destroy);

  const CapturedStderr printed;
  std::string log;
  std::deque<std::string> kept;  // nvJitLink doesn't copy the names.
  for (std::size_t left = input.count(); left != 0 && linked; --left) {
    const source::LinkInput::Kind kind = input.number(source::LinkInput::Kind::library);
    const std::string& name = kept.emplace_back(input.text());
    const std::string bytes(input.text());
    const std::size_t size = bytes.size() + (kind == source::LinkInput::Kind::ptx ? 1 : 0);
    linked = linker.call("AddData", link, static_cast<int>(kind), bytes.c_str(), size, name.c_str()) == 0;
    if (!linked) log = concat("error: nvJitLink can't use ", in_quotes(name), '\n');
  }
  linked = linked && linker.call("Complete", link) == 0;
  constexpr std::string_view error_mark = "@E@";
  linked = linked && printed.text().find(error_mark) == npos;
  log += concat(replace_all(printed.text(), error_mark, ""), linker.fetch(link, "ErrorLog"), '\n',
                linker.fetch(link, "InfoLog"));
  const bool wants_ptx = std::ranges::count(options, "-ptx") != 0;
  std::string code = linked ? linker.fetch(link, wants_ptx ? "LinkedPtx" : "LinkedCubin") : "";
  std::erase(log, '\0');
  if (wants_ptx) std::erase(code, '\0');

  ByteWriter reply;
  reply.number(linked);
  reply.text(log);
  reply.text(wants_ptx ? code : "");
  reply.text(wants_ptx ? "" : code);
  reply.text("");
  return reply.take();
}

}  // namespace kiln::cuda

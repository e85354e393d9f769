// Misuses kiln on purpose, in a way that only an instrumented library can notice.

#include <kiln/kiln.hpp>

#include <atomic>
#include <cstdio>
#include <memory>
#include <thread>

int main(int argc, char** argv) {
  const kiln::Engine engine({.disk_cache = false});
  const kiln::Device device = engine.device("cpu");
  const kiln::Kernel nothing = engine.kernel("void nothing(kiln::index) {}", "nothing");
  auto owner = std::make_unique<kiln::Range>(kiln::range(1000));
  kiln::Range& range = *owner;
  nothing(device.stream(), range);

  if (argc == 2 && std::string_view(argv[1]) == "thread") {
    std::atomic<bool> written = false;
    const std::jthread writer([&] {
      range = kiln::range(2000);
      written.store(true, std::memory_order_relaxed);
    });
    while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
    nothing(device.stream(), range);
  } else {
    owner.reset();
    nothing(device.stream(), range);
  }
  std::puts("it went on");
}

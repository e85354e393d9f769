#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "engine/backends/cpu/plugin_api.hpp"
#include "tests/cpu/harness.hpp"

namespace kiln::test {

TEST_CASE("without the plug-in the CPU holds buffers, and says what to install") {
  const TempDir folder;
  const ScopedEnv plugin("KILN_CPU_PLUGIN", (folder.path() / "absent.so").string());
  const auto device = cpu::make_backend()->open_device({});
  CHECK(device->name() == "cpu");
  const auto memory = device->allocate(4, backend::MemoryKind::device);
  CHECK(reinterpret_cast<std::uintptr_t>(memory.get()) % 256 == 0);
  device->copy_now(memory.get(), "abc", 4);
  CHECK(std::memcmp(memory.get(), "abc", 4) == 0);

  CHECK_CONTAINS(error_of([&] { return device->compiler(); }), "llvm-19-dev");
  const auto compiler = cpu::make_compiler();
  CHECK_FALSE(compiler->identity().has_value());
  CHECK_CONTAINS(compiler->remedy(), "absent.so");
  CHECK_CONTAINS(error_of([&] { return compiler->compile({}); }), "llvm-19-dev");
}

TEST_CASE("a file that isn't the plug-in is refused") {
  const TempDir folder;
  const ScopedEnv plugin("KILN_CPU_PLUGIN", folder.write("text.so", "no library").string());
  CHECK_CONTAINS(cpu::make_compiler()->remedy(), "doesn't load");
}

TEST_CASE("an allocation that can't be met is an error") {
  CHECK_CONTAINS(error_of([] { return cpu::make_backend()->open_device({})->allocate(std::size_t{1} << 60U, {}); }),
                 "out of memory");
}

TEST_CASE("fill repeats a pattern of any length, and no further") {
  const std::array pattern{std::byte{1}, std::byte{2}, std::byte{3}};
  for (const std::size_t count : {0U, 1U, 2U, 7U, 20'001U}) {
    std::vector<std::byte> filled(3 * count + 1);
    std::vector<std::byte> wanted = filled;
    for (std::size_t i = 0; i < 3 * count; ++i) wanted[i] = pattern[i % 3];
    cpu::make_backend()->open_device({})->new_queue()->fill(filled.data(), pattern, count);
    CHECK(filled == wanted);
  }
}

KERNEL_TEST("the target names the CPU and its features, and the identity names the toolchain") {
  const auto compiler = cpu::make_backend()->open_device({})->compiler();
  CHECK(compiler->target().starts_with("cpu-"));
  CHECK_CONTAINS(compiler->target(), "+");
  CHECK_LACKS(compiler->target(), "native");
  CHECK_CONTAINS(*compiler->identity(), "clang version 19");
  CHECK_CONTAINS(*compiler->identity(), "libstdc++");
}

#ifdef KILN_HAS_CPU
TEST_CASE("the plug-in serves only its own version of the library") {
  void* const library = ::dlopen(KILN_CPU_PLUGIN_FILE, RTLD_NOW);
  REQUIRE(library != nullptr);
  auto* const open = reinterpret_cast<cpu::OpenPlugin*>(::dlsym(library, cpu::open_plugin_symbol));
  CHECK(open(cpu::plugin_version) != nullptr);
  CHECK(open(cpu::plugin_version + 1) == nullptr);
}
#endif

KERNEL_TEST("a damaged image is an error that names the kernel") {
  const backend::Image image{"no object"};
  CHECK_CONTAINS(error_of([&] { return cpu::make_backend()->open_device({})->load(image, {"entry", {1}}, "mix"); }),
                 "kernel mix can't be loaded");
}

}  // namespace kiln::test

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <thread>

#include "tests/hosting/work.hpp"

namespace kiln::test {
namespace {

TEST_CASE("each handle works when it is the last one left") {
  run_silently(devices(), [](const std::string& name) {
    const auto only = [&](const auto& take) { return take(Work(name)); };

    EXPECT(only([](const Work& work) { return work.device; }).upload(std::vector{7}).download()[0] == 7);
    EXPECT(only([](const Work& work) { return work.launch(2), work.out; }).download().back() == 2);
    {
      const Stream stream = only([](const Work& work) { return work.device.new_stream(); });
      const Work other(name);
      stream.fill(other.out, 3.0);
      stream.synchronize();
      EXPECT(other.holds(3));
    }
    {
      const Kernel fill = only([](const Work& work) { return work.launch(0), work.fill; });
      const Work other(name);
      fill(other.device.stream(), range(Work::length), other.out, Work::table(4), fold(0));
      EXPECT(other.holds(4));
    }
    {
      Buffer<double> out;
      Launch bound = only([&](const Work& work) {
        return work.fill.bind(work.device.new_stream(), range(1), out = work.out, Work::table(5), fold(0));
      });
      bound.set(2, Work::table(6))();
      EXPECT(out.download()[0] == 6);
    }
    {
      const Launcher launcher = only([](const Work& work) { return Launcher(work.engine); });
      const Frozen frozen = only([](const Work& work) { return Frozen(work.device.upload(std::vector{7.0})); });
      const Work other(name);
      const Buffer<double>& out = other.out;
      launcher(other.device.stream(), range(1), KILN_LAMBDA((out, frozen), (kiln::index i) { out[i] = frozen[0]; }));
      EXPECT(out.download()[0] == 7);
    }
    only([](const Work& work) { return work.prepare(1); }).get();
    const Work later(name);
    EXPECT(later.runs(8, 1) && later.engine.stats().compiles == 0);
  });
}

TEST_CASE("threads keep engines and buffers in thread_locals" * doctest::test_suite("threads")) {
  run_silently(devices(), [](const std::string& name) {
    const auto use = [&](double value) {
      thread_local const Work work(name);
      EXPECT(work.runs(value));
      work.launch(-value);
    };
    const std::array threads{std::jthread(use, 1), std::jthread(use, 2), std::jthread(use, 3)};
    use(4);
  });
}

TEST_CASE("two engines use one cache, and each other's buffers and streams" * doctest::test_suite("threads")) {
  run_silently(devices(), [](const std::string& name) {
    std::optional<Work> first(name);
    const Work second(name);
    {
      const std::jthread racing([&] { EXPECT(first->runs(1)); });
      EXPECT(second.runs(2));
    }
    EXPECT(first->engine.stats().compiles + second.engine.stats().compiles == 1);

    const Stream stream = first->device.new_stream();
    const Buffer<double> out = first->out;
    first->fill(second.device.stream(), range(Work::length), out, Work::table(3), fold(0));
    stream.wait(second.device.stream());
    stream.copy(second.out, out);
    first.reset();
    stream.synchronize();
    EXPECT(second.holds(3));
    EXPECT(second.fill.reduce(stream, range(10), sum<double>, out, Work::table(4), fold(0)) == 40);
  });
}

TEST_CASE("a writer of the record file waits for the lock that release 0.1 takes, and then goes on without it") {
  std::vector<std::string> one_target = targets();
  if (!one_target.empty()) one_target.resize(1);
  run_silently(one_target, [](const std::string& target) {
    const TempDir folder;
    const std::filesystem::path record_file = folder.write("run.jsonl", "");
    plan_fill(Engine(), target, 0);  // Fills the cache, so that no compile is timed.
    struct flock whole_file{};
    whole_file.l_type = F_WRLCK;
    EXPECT(::fcntl(::open(record_file.c_str(), O_RDWR), F_OFD_SETLK, &whole_file) == 0);
    const auto start = std::chrono::steady_clock::now();
    plan_fill(Engine({.record = record_file}), target, 0);
    EXPECT(std::chrono::steady_clock::now() - start >= std::chrono::seconds(3));
    EXPECT(!std::filesystem::is_empty(record_file));
  });
}

TEST_CASE("two threads drop a kernel and a stream that it was launched on" * doctest::test_suite("threads")) {
  run_silently(devices(), [](const std::string& name) {
    const Work work(name);
    for (int round = 0; round < 30; ++round) {
      std::optional<Kernel> kernel = Engine().kernel(fill_source, "fill");
      std::optional<Stream> stream = work.device.new_stream();
      (*kernel)(*stream, range(1), work.out, Work::table(round), fold(0));
      {
        const std::jthread dropping([&] { kernel.reset(); });
        stream.reset();
      }
      EXPECT(work.out.download()[0] == round);
    }
  });
}

TEST_CASE("a reset of the GPU makes old handles throw, and the engine goes on") {
  std::vector<std::string> gpu = devices();
  std::erase(gpu, "cpu");
  run_silently(gpu, [](const std::string& name) {
    // These are the calls behind cudaSetDevice and cudaDeviceReset.
    void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
    const auto call = [&]<class... Arguments>(const char* function, Arguments... arguments) {
      EXPECT(reinterpret_cast<int (*)(Arguments...)>(::dlsym(driver, function))(arguments...) == 0);
    };
    void* primary = nullptr;
    call("cuInit", 0U);
    call("cuDevicePrimaryCtxRetain", &primary, 0);
    call("cuCtxSetCurrent", primary);

    static const Work until_exit(name);
    std::optional<Work> old(std::in_place, until_exit.engine, name);
    EXPECT(until_exit.runs(1) && old->runs(2));
    call("cuDevicePrimaryCtxReset_v2", 0);
    EXPECT_ERROR(old->launch(3), "context has been destroyed");
    EXPECT_ERROR(old->out.download(), "context has been destroyed");

    const Work fresh(until_exit.engine, name);
    EXPECT(fresh.runs(4));
    EXPECT_ERROR(old->launch(3), "context has been destroyed");
    old.reset();
    EXPECT(fresh.runs(5));
    call("cuDevicePrimaryCtxReset_v2", 0);
  });
}

}  // namespace
}  // namespace kiln::test

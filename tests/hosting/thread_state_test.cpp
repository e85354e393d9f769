#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <bit>
#include <cfenv>
#include <cstdint>
#include <limits>

#include "tests/hosting/work.hpp"

namespace kiln::test {
namespace {

/// The standard library's own containers raise FE_INEXACT.
constexpr int exceptions = FE_ALL_EXCEPT & ~FE_INEXACT;

/// Turns traps on, rounds upwards, and flushes subnormal numbers.
void use_odd_floating_point() {
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  ::feenableexcept(exceptions);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#endif
}

[[nodiscard]] std::vector<int> floating_point_state() {
  std::vector<int> state{std::fegetround(), ::fegetexcept(), std::fetestexcept(exceptions)};
#ifdef __x86_64__
  state.push_back(static_cast<int>(__builtin_ia32_stmxcsr()) & ~FE_INEXACT);
#endif
  return state;
}

void run_on_thread(std::size_t stack_bytes, std::function<void()> body) {
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto call = [](void* action) -> void* { return (*static_cast<std::function<void()>*>(action))(), nullptr; };
  pthread_t thread{};
  EXPECT(::pthread_create(&thread, &attributes, call, &body) == 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);
}

TEST_CASE("a thread with a small stack and odd floating-point modes gets the same code, and keeps its modes") {
  run_silently(targets(), [](const std::string& target) {
    const auto plan = [&](const Engine& engine) {
      const Kernel kernel = engine.kernel(R"(
        template <int N> constexpr int deep = deep<N - 1> + 1;
        template <> constexpr int deep<0> = 0;
        void f(kiln::index i, double* out, double x) { out[i] = log(x) + pow(x, -1.5) + exp(x + 0.1) + deep<150>; })",
                                          "f");
      std::vector<std::string> texts;
      using Limits = std::numeric_limits<double>;
      for (const double x : {0.0, Limits::signaling_NaN(), Limits::denorm_min()})
        texts.push_back(kernel.plan(target, range(1), Buffer<double>(), fold(x)).source);
      return texts;
    };
    std::vector<std::string> odd;
    run_on_thread(std::size_t{128} << 10U, [&] {
      use_odd_floating_point();
      const std::vector<int> before = floating_point_state();
      odd = plan(Engine({.log = [](LogLevel, std::string_view) {}}));
      EXPECT(floating_point_state() == before);
    });
    EXPECT(odd == plan(Engine({.disk_cache = false})));
    (void)plan(Engine({.cache_only = true}));
  });
}

TEST_CASE("kernels neither trap nor follow the host's floating-point modes, and leave its flags") {
  std::vector<std::string> variations = targets({" odd", " plain"});
  std::erase_if(variations, [](const std::string& variation) { return first_word(variation) != "cpu"; });
  run_silently(variations, [](const std::string& variation) {
    const Engine engine;
    const Device device = engine.device("cpu");
    const Kernel divide = engine.kernel(R"(
      __noinline__ long double wide(long double a, long double b) { return a / b; }
      double divide(kiln::index i, double* out, double a, double b) { out[i] = a / b; return wide(a, b); })",
                                        "divide");
    const Buffer<double> out = device.zeros<double>(Work::length);
    const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
    using Limits = std::numeric_limits<double>;
    constexpr std::array<std::array<double, 3>, 3> cases{
        {{1, 0, Limits::infinity()}, {1, 3, 1.0 / 3}, {Limits::min(), 4, Limits::min() / 4}}};

    std::feclearexcept(FE_ALL_EXCEPT);
    variation.ends_with("odd") ? use_odd_floating_point() : (void)std::feraiseexcept(FE_OVERFLOW);
    const std::vector<int> before = floating_point_state();
    for (const auto& [a, b, wanted] : cases) {
      for (const std::size_t length : {Work::length, std::size_t{1}}) {
        divide(device.stream(), range(length), out, a, b);
        for (const double value : out.download()) EXPECT(bits(value) == bits(wanted));
      }
    }
    EXPECT(bits(divide.reduce(device.stream(), range(Work::length), sum<double>, out, 1.0, 0.0)) ==
           bits(Limits::infinity()));
    EXPECT(floating_point_state() == before);
    std::fesetenv(FE_DFL_ENV);
  });
}

TEST_CASE("a library's constructor compiles") {
  run_silently(targets(), [](const std::string& target) {
    const ScopedEnv chosen("KILN_TEST_TARGET", target);
    EXPECT(::dlopen(KILN_EARLY_COMPILE, RTLD_NOW) != nullptr);
  });
}

TEST_CASE("a thread is cancelled in a compile, and the next compile works") {
  run_silently(targets(), [](const std::string& target) {
    const Engine engine({.log = [](LogLevel, std::string_view message) {
      if (announces_compile(message) && compiles_begun++ < 2) ::pthread_cancel(::pthread_self());
    }});
    run_on_thread(std::size_t{1} << 20U, [&] {
      plan_fill(engine, target, 0);
      ::pthread_testcancel();
      EXPECT(false);
    });
    EXPECT(engine.stats().compiles == 1);
    run_on_thread(std::size_t{1} << 20U, [&] {
      EXPECT_ERROR(engine.kernel("void f(kiln::index) { nonsense; }", "f").plan(target, range(1)), "nonsense");
      ::pthread_testcancel();
      EXPECT(false);
    });
    plan_fill(engine, target, 1);
  });
}

}  // namespace
}  // namespace kiln::test

#include <sstream>

#include "tests/launching/fixtures.hpp"

namespace kiln::test {
struct Tables {
  Doubles alike;
  Doubles scattered;
  double scale = 1;
};
}  // namespace kiln::test
KILN_ADAPT(kiln::test::Tables, alike, scattered, scale);

namespace kiln::test {
namespace {

[[nodiscard]] Kernel tables_kernel(const Engine& engine, const std::string& body, const KernelOptions& options = {}) {
  return engine.kernel(R"(
    __noinline__ double pick(const auto& t, kiln::index at) { return t.scattered[at] + t.alike[3]; }
    void read(kiln::index i, auto out, auto where, const auto& t) {
      double sum = 0;
      for (int k = 0; k < where[0]; ++k) sum += t.alike[k];
      )" + body + R"(
      out[i] = t.scale * sum;
    })",
                       "read", options);
}

[[nodiscard]] Plan plan_tables(const Kernel& kernel, const auto& tables) {
  return kernel.plan("sm_90", range(64), Buffer<double>(), Buffer<int>(), tables);
}

TEST_CASE("a table that threads index differently goes to global memory, and its neighbour stays") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  for (const char* body : {"sum += t.scattered[i];", "sum += pick(t, i);", "sum += t.scattered[where[i]];",
                           "int k = 0; while (out[k] < i) ++k; sum += t.scattered[k];"}) {
    for (const auto& [length, home] : {std::pair{100U, Space::param}, std::pair{2048U, Space::constant}}) {
      CAPTURE(std::string(body));
      CAPTURE(length);
      const auto compiles = engine.stats().compiles;
      const Plan plan = plan_tables(tables_kernel(engine, body), Tables{ramp(length), ramp(length)});
      CHECK(part_at(plan, "argument 3 .scattered").space == Space::global);
      CHECK(part_at(plan, "argument 3 .scattered").reason == "threads index it differently");
      CHECK(part_at(plan, "argument 3 .alike").space == home);
      CHECK(part_at(plan, "argument 3 .scale").space == Space::param);
      CHECK(engine.stats().compiles == compiles + 1);
    }
  }
}

TEST_CASE("place and the weight hints override what the code shows") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  const Tables tables{ramp(2048), ramp(100)};
  const std::string body = "sum += t.scattered[i];";
  CHECK(plan_tables(tables_kernel(engine, body), place(Space::constant, tables)).global_bytes == 0);

  const Plan heavy = plan_tables(tables_kernel(engine, body, {.weight = Weight::heavy}), tables);
  CHECK(heavy.constant_bytes == 8 * (2048 + 100));
  const Plan light = plan_tables(tables_kernel(engine, body, {.weight = Weight::light}), tables);
  CHECK(light.constant_bytes == 0);
  CHECK(light.global_bytes == 8 * (2048 + 100));

  std::ostringstream table;
  table << light;
  CHECK_CONTAINS(table.str(), "16,384  global    the kernel is light");
}

TEST_CASE("members of one type keep one type when only some of them spill") {
  const std::string source = R"(
    void pick(kiln::index i, auto out, const auto& both) {
      const auto& chosen = i == 0 ? both.first : both.second;
      out[i] = chosen.scale * chosen.alike[1] + both.first.scattered[i];
    })";
  for (const std::size_t length : {4U, 50U, 100U, 300U, 5000U}) {
    CAPTURE(length);
    const std::pair both{Tables{ramp(length), ramp(length), 2}, Tables{ramp(length, 10), ramp(length), 3}};
    const Engine engine({.disk_cache = false});
    if (has_nvrtc())
      CHECK(engine.kernel(source, "pick").plan("sm_90", range(2), Buffer<double>(), both).param_bytes <= 2112);
    for (const char* name : {has_cpu() ? "cpu" : "", has_gpu() ? "cuda" : ""}) {
      if (*name == 0) continue;
      const auto out = engine.device(name).zeros<double>(2);
      engine.kernel(source, "pick")(engine.device(name).stream(), range(2), out, both);
      CHECK(out.download() == Doubles{2, 34});
    }
  }
}

TEST_CASE("a small table stays in parameter space however it is read") {
  if (!has_nvrtc()) return;
  const Plan plan = plan_tables(tables_kernel(Engine(), "sum += t.scattered[i % 8];"), Tables{ramp(8), ramp(8)});
  CHECK(plan.constant_bytes + plan.global_bytes + plan.local_bytes == 0);
}

TEST_CASE("the user's own constants and variables leave constant memory to them") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  const Kernel crowded = engine.kernel(R"(
    __constant__ double own[6000] = {1, 2, 3};
    void read(kiln::index i, auto out, const auto& table) { out[i] = own[i] + table.back(); })",
                                       "read");
  CHECK(crowded.plan("sm_90", range(3), Buffer<double>(), ramp(5000)).global_bytes == 40'000);

  const std::string counting = R"(
    __device__ int calls;
    void count(kiln::index i, auto out, const auto& table) { out[i] = ++calls + table.back(); })";
  CHECK(engine.kernel(counting, "count").plan("sm_90", range(1), Buffer<double>(), ramp(1000)).constant_bytes == 0);
  on_each_device([&](const Engine& own_engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    for (int call = 1; call <= 3; ++call) {
      own_engine.kernel(counting, "count")(device.new_stream(), range(1), out, ramp(1000));
      CHECK(out.download()[0] == call + 999);
    }
  });
}

TEST_CASE("a register-heavy 8 KB closure gives equal results from each space") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel heavy = engine.kernel(R"(
      void heavy(kiln::index i, auto out, const auto& table) {
        double lanes[64] = {};
        for (int row = 0; row < 16; ++row) {
          #pragma unroll
          for (int k = 0; k < 64; ++k) lanes[k] += table[64 * row + k] * (i + row);
        }
        for (int k = 0; k < 64; ++k) out[i] += lanes[k] * (k + 1);
      })",
                                       "heavy");
    const Doubles table = ramp(1024);
    Doubles expected(300);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t at = 0; at < table.size(); ++at) {
        const std::size_t row = at / 64;
        expected[i] += table[at] * static_cast<double>((i + row) * (at % 64 + 1));
      }
    }
    for (const Space space : {Space::param, Space::constant, Space::global}) {
      const auto out = device.zeros<double>(expected.size());
      heavy(device.stream(), range(out.size()), out, place(space, table));
      CHECK(out.download() == expected);
      const Plan plan = heavy.plan(device.target(), range(1), out, place(space, table));
      CHECK(part_at(plan, "argument 2").space == space);
      if (device.name() != "cpu") CHECK(plan.registers > 16);
    }
  });
}

}  // namespace
}  // namespace kiln::test

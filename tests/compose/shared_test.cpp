#include <bit>
#include <cstring>
#include <vector>

#include "tests/compose/fixture.hpp"

namespace kiln::test {
namespace {

using bodies::Body;

/// Its total is x + 2 + 30 + 1.
[[nodiscard]] Body make_body(double x, int padding = 0) {
  Body body;
  std::memset(&body, padding, sizeof body);
  body.kind = bodies::Kind::rock;
  for (bodies::Point& corner : body.corners) {
    corner.weight = 2;
    corner.x = x;
  }
  for (auto& row : body.grid) row[0] = row[1] = row[2] = 30;
  body.alive = true;
  return body;
}

constexpr std::string_view sum_of_bodies = R"(
  void sum(kiln::index, const auto& all, auto out) {
    out[0] = 0;
    for (const bodies::Body& body : all) out[0] += body.total();
  })";

TEST_CASE("the padding before structs aligned to 16 bytes counts towards the parameter limit") {
  on_each_device({.param_limit = 256}, [](const Engine& engine, const Device& device) {
    const Kernel total = engine.kernel(R"(
      #include "bodies.hpp"
      void total(kiln::index, auto out, const auto&... pairs) { out[0] = ((pairs.first + pairs.second.values[3]) + ...); })",
                                       "total", with_bodies());
    const auto out = device.zeros<float>(1);
    const std::pair<char, bodies::Quad> one{1, {{0, 0, 0, 10}}};
    const auto arguments = std::tuple(range(1), out, one, one, one, one, one, one, one);
    std::apply([&](const auto&... all) { CHECK(total.plan(device.target(), all...).param_bytes <= 256); }, arguments);
    std::apply([&](const auto&... all) { total(device.stream(), all...); }, arguments);
    CHECK(out.download()[0] == 77);
  });
}

TEST_CASE("a KILN_SHARED struct keeps its type as a value, in a buffer, in a span and behind a pointer") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel kernel = engine.kernel(R"(
      #include "bodies.hpp"
      void copy(kiln::index i, bodies::Body one, bodies::Tag tag, bodies::Pair<float> pair, bodies::Kind kind,
                kiln::Span<const bodies::Body> from, const bodies::Body* pointer, kiln::Span<bodies::Body> to) {
        to[i] = from[i];
        to[i].corners[0].x += one.total() + tag.letter + tag.number + pair.high + pointer[0].total();
        to[i].kind = kind;
      })",
                                        "copy", with_bodies());
    const Buffer<const Body> from = device.upload(std::vector{make_body(1), make_body(2)});
    const Buffer<Body> to = device.zeros<Body>(2);
    kernel(device.stream(), range(2), make_body(100), bodies::Tag{3, 1000}, bodies::Pair<float>{1, 0.5F},
           bodies::Kind::dust, device_span(from.data(), 2), from.data(), to);
    const Body last = to.download()[1];
    CHECK(last.total() == 35 + 133 + 1003.5 + 34);
    CHECK(last.kind == bodies::Kind::dust);
  });
}

TEST_CASE("vectors of KILN_SHARED structs work when empty, short, or too long for parameter space") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel sum = engine.kernel(sum_of_bodies, "sum", with_bodies());
    const Buffer<double> out = device.zeros<double>(1);
    for (const std::size_t count : {3U, 0U, 2000U}) {
      sum(device.stream(), range(1), std::vector(count, make_body(7)), out);
      CHECK(out.download()[0] == 40.0 * static_cast<double>(count));
    }
    const std::vector<bodies::Pair<float>> unpadded(500, {1, 2});
    engine.kernel("void f(kiln::index, const auto& v, auto out) { out[0] = v[499].high; }", "f", with_bodies())(
        device.stream(), range(1), unpadded, out);
    CHECK(out.download()[0] == 2);
  });
}

TEST_CASE("a struct's padding is neither hashed nor compared") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel sum = engine.kernel(sum_of_bodies, "sum", with_bodies());
    const Buffer<double> out = device.zeros<double>(1);
    const auto launch = [&](int padding) {
      std::vector<Body> all(100);
      const Body body = make_body(7, padding);
      for (Body& each : all) std::memcpy(&each, &body, sizeof body);
      sum(device.stream(), range(1), by_ref(all), out);
      CHECK(out.download()[0] == 4000);
      sum(device.stream(), range(1), fold(std::span(all).first(2)), out);
      CHECK(out.download()[0] == 80);
      return engine.stats();
    };
    const Stats first = launch(0x11);
    const Stats second = launch(0xEE);
    CHECK(second.compiles == first.compiles);
    CHECK(second.uploaded_bytes == first.uploaded_bytes);
  });
}

TEST_CASE("a folded KILN_SHARED struct is a constant") {
  for_each_target([](const Engine& engine, std::string_view target) {
    const Kernel kernel = engine.kernel(R"(
      void f(kiln::index i, const auto& r, auto* out) {
        static_assert(kiln::type_of<decltype(r)>::body.total() == 38);
        out[i] = r.body.grid[0][i] + r.tags[i].number;
      })",
                                        "f", with_bodies());
    Record record;
    record.add("body", fold(make_body(5))).add("tags", fold(std::vector<bodies::Tag>{{1, 2}, {3, 4}}));
    const Plan plan = kernel.plan(target, range(2), record, static_cast<double*>(nullptr));
    CHECK(plan.parts.size() == 1);
  });
}

TEST_CASE("a signalling NaN in a folded KILN_SHARED struct keeps its bits") {
  on_each_device([](const Engine& engine, const Device& device) {
    constexpr std::uint32_t bits = 0x7FA00001;
    const Buffer<float> out = device.zeros<float>(1);
    const Kernel kernel =
        engine.kernel("void f(kiln::index, auto p, auto out) { out[0] = p.high; }", "f", with_bodies());
    kernel(device.stream(), range(1), fold(bodies::Pair<float>{1, std::bit_cast<float>(bits)}), out);
    CHECK(std::bit_cast<std::uint32_t>(out.download()[0]) == bits);
  });
}

TEST_CASE("a struct with another layout in the kernel is an error that gives the member's path") {
  for_each_target([](const Engine& engine, std::string_view target) {
    const auto error_with = [&](const KernelOptions& options) {
      return error_of([&] {
        return engine.kernel("void f(kiln::index, int, auto) {}", "f", options)
            .plan(target, range(1), 0, Buffer<Body>());
      });
    };
    KernelOptions options = with_bodies();
    options.defines = {"BODIES_MASS=double"};
    CHECK_CONTAINS(error_with(options), "argument 2 [].corners.weight has 4 bytes at offset 0 on the host");
    options.defines = {"BODIES_ALIGNMENT=64"};
    CHECK_CONTAINS(error_with(options), "argument 2 [] has 72 bytes aligned to 8 on the host");
    CHECK_CONTAINS(error_with({}), "include_dirs");
  });
}

TEST_CASE("the cache tracks the header of a KILN_SHARED struct") {
  if (!has_cpu()) return;
  const TempDir folder;
  const auto run = [&](std::string_view factor) {
    folder.write("bodies.hpp",
                 "namespace bodies { struct Tag { char letter; short number; }; } constexpr int factor = " +
                     std::string(factor) + ";");
    const Engine engine({.cache_dir = folder.path() / "cache"});
    const Device device = engine.device("cpu");
    const Buffer<int> out = device.zeros<int>(1);
    engine.kernel("void f(kiln::index, bodies::Tag t, int* out) { *out = factor * t.number; }", "f",
                  {.include_dirs = {folder.path()}})(device.stream(), range(1), bodies::Tag{0, 5}, out);
    return std::pair(out.download()[0], static_cast<int>(engine.stats().compiles));
  };
  CHECK(run("2") == std::pair(10, 1));
  CHECK(run("2") == std::pair(10, 0));
  CHECK(run("3") == std::pair(15, 1));
}

}  // namespace
}  // namespace kiln::test

#include <complex>
#include <cstdint>
#include <tuple>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

// NOLINTBEGIN(performance-enum-size): the sizes are under test.
enum Unlisted : short { unlisted_low = -3 };
enum Side { west = -1, east = 7 };
enum class Scheme : std::uint8_t { upwind, centred = 200 };
namespace sea::wall {
enum class Slip : std::int64_t { none = -5'000'000'000, full };
}
// NOLINTEND(performance-enum-size)

KILN_ENUM(Side, west, east);
KILN_ENUM(Scheme, upwind, centred);
KILN_ENUM(sea::wall::Slip, none, full);

TEST_CASE("every arithmetic type arrives with its value and its type") {
  on_each_rig([](Rig& rig) {
    rig.prologue = R"(
      template <class A, class B> constexpr bool same = false;
      template <class A> constexpr bool same<A, A> = true;
      template <class... T> constexpr bool are(const auto& x) {
        int matches = 0;
        int position = 0;
        kiln::for_each(x, [&](const auto& v) {
          int i = 0;
          ((matches += i++ == position && same<T, kiln::type_of<decltype(v)>>), ...);
          ++position;
        });
        return matches == sizeof...(T);
      })";
    const std::tuple<bool, char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
                     long long, unsigned long long, wchar_t, char8_t, char16_t, char32_t, float, double>
        all{true, 'a', -128, 255,   -32768,    65535,         -7,    4'000'000'000, -5'000'000'000, 6'000'000'000,
            -9,   10,  L'w', u8'x', u'\u03b1', U'\U0001F30A', 0.25F, -0.1};
    const std::string body = R"(
      kiln::for_each(x, put);
      put(are<bool, char, signed char, unsigned char, short, unsigned short, int, unsigned, long, unsigned long,
              long long, unsigned long long, wchar_t, char8_t, char16_t, char32_t, float, double>(x));)";
    const std::string values =
        "1 97 -128 255 -32768 65535 -7 4000000000 -5000000000 6000000000 -9 10 119 120 945 127754 0.25 -0.1 1";
    CHECK(rig.seen(body, all) == values);
    CHECK(rig.seen(body, kiln::fold(all)) == values);
  });
}

TEST_CASE("members of mixed sizes keep their values around padding") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen("put(x, y.tag, y.weight, y.level, z);", 'c', model::Point{'p', 2.5, -4}, short{9}) ==
          "99 112 2.5 -4 9");
  });
}

TEST_CASE("complex numbers arrive as values, in tables and in buffers") {
  on_each_rig([](Rig& rig) {
    const std::complex<float> a(1, 2);
    const std::vector<std::complex<double>> table{{3, 4}, {-5, 0.5}};
    const auto buffer = rig.device.upload(table);
    const std::string body = "z[0] = z[0] * y[0]; put(x.real(), x.imag(), y[1].real(), y[1].imag(), (x * x).imag());";
    CHECK(rig.seen(body, a, table, buffer) == "1 2 -5 0.5 4");
    CHECK(buffer.download()[0] == std::complex<double>(-7, 24));
    CHECK(rig.seen(body, kiln::fold(a), kiln::fold(table), buffer) == "1 2 -5 0.5 4");
  });
}

TEST_CASE("an enum is its underlying type, unless KILN_ENUM names it") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen("put(x, sizeof x);", unlisted_low) == "-3 2");
    const std::string body =
        "put(x == west, x + 0, y == Scheme::centred, sizeof y, z == sea::wall::Slip::none, "
        "z == Slip::full, long(z));";
    CHECK(rig.seen(body, west, Scheme::centred, sea::wall::Slip::none) == "1 -1 1 1 1 0 -5000000000");
    CHECK(rig.seen(body, kiln::fold(east), kiln::fold(Scheme::upwind), kiln::fold(sea::wall::Slip::full)) ==
          "0 7 0 1 0 1 -4999999999");
    const std::vector schemes{Scheme::upwind, Scheme::centred};
    CHECK(rig.seen("put(x[1] == Scheme::centred, y[0] == Scheme::upwind, int(z[1]));", schemes,
                   rig.device.upload(schemes), kiln::fold(schemes)) == "1 1 200");
  });
}

TEST_CASE("buffers, subspans, device spans and pointers lead to the same memory") {
  on_each_rig([](Rig& rig) {
    const auto buffer = rig.device.upload(std::vector{10, 11, 12, 13, 14});
    CHECK(rig.seen("x[0] = 1; y[1] = 2; *z = 3; put(x.size(), y.size(), z - x.data()); for (int v : y) put(v);",
                   buffer.subspan(1, 3), kiln::device_span(buffer.data() + 2, 2), buffer.data() + 4) == "3 2 3 12 2");
    CHECK(buffer.download() == std::vector{10, 1, 12, 2, 3});
    CHECK(rig.seen("put(x.size(), x.empty(), y == nullptr, z.size());", kiln::Buffer<float>(),
                   static_cast<const double*>(nullptr), buffer.subspan(5)) == "0 1 1 0");
    CHECK_CONTAINS(error_of([&] { return buffer.subspan(4, 2); }), "doesn't lie in a buffer of 5");
  });
}

TEST_CASE("a new buffer size or address causes no compile, even under fold") {
  on_each_rig([](Rig& rig) {
    for (std::size_t size = 1; size <= 9; ++size) {
      CHECK(rig.run("put(x.size());", kiln::fold(rig.device.zeros<float>(size))) == std::to_string(size));
    }
    CHECK(rig.compiles() == 1);
  });
}

TEST_CASE("a buffer of const can be read and not written") {
  on_each_rig([](Rig& rig) {
    const kiln::Buffer<const int> buffer = rig.device.upload(std::vector{4, 5});
    CHECK(rig.seen("put(x[1]);", buffer) == "5");
    CHECK_CONTAINS(rig.refusal("x[1] = 0;", buffer), "doesn't compile");
    CHECK(buffer.download() == std::vector{4, 5});
  });
}

TEST_CASE("a span converts to the pointer that an entry asks for") {
  on_each_rig([](Rig& rig) {
    const auto buffer = rig.device.upload(std::vector{1.0F, 2.0F});
    rig.launch(
        rig.engine.kernel("void f(kiln::index i, float* to, kiln::Span<const float> from) { to[i] += from[i]; }", "f"),
        kiln::range(2), buffer, buffer);
    CHECK(buffer.download() == std::vector{2.0F, 4.0F});
  });
}

TEST_CASE("memory that the device can't reach is refused by member path, and the next launch works") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x.inner.data[0]);";
    const auto closure = [](const auto& data) { return kiln::Record().add("inner", kiln::Record().add("data", data)); };
    CHECK_CONTAINS(rig.refusal(body, closure(kiln::device_span(static_cast<int*>(nullptr), 3))),
                   "argument 1 .inner.data points to memory");
    if (rig.on_gpu()) {
      int on_stack = 7;
      std::vector<int> on_heap{7};
      const auto of_cpu = rig.engine.device("cpu").upload(on_heap);
      // Some GPUs reach all of the host's memory.
      const auto refused_or_read = [&](const auto& data) {
        std::string values;
        const std::string error = error_of([&] { values = rig.run(body, closure(data)); });
        if (values != "7") CHECK_CONTAINS(error, "argument 1 .inner.data points to memory");
      };
      refused_or_read(&on_stack);
      refused_or_read(on_heap.data());
      refused_or_read(of_cpu);
    }
    CHECK(rig.run(body, closure(rig.device.upload(std::vector{8}))) == "8");
  });
}

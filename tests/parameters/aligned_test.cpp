#include <array>

#include "tests/parameters/fixture.hpp"

struct alignas(64) Line {
  double values[8];
};
KILN_SHARED(Line, "line.h", values);

namespace kiln::test {
namespace {

struct alignas(256) Page {
  std::array<double, 32> values;
};

// The address passes through a volatile, or the compiler would assume that it is aligned.
constexpr std::string_view aligned_kernels = R"(
  struct alignas(256) Page { double values[32]; };
  template <class T> double last_if_aligned(const T& x) {
    const T* volatile address = &x;
    return reinterpret_cast<unsigned long>(address) % alignof(T) == 0 ? x.values[sizeof(T) / 8 - 1] : -2;
  }
  __global__ void page(double* out, char before, const Page& page, char after) {
    *out = last_if_aligned(page) + before + after;
  }
  void line(kiln::index, double* out, char before, const auto& line) { *out = last_if_aligned(line) + before; }
  void lines(kiln::index, double* out, const auto& lines) { *out = last_if_aligned(lines.back()); })";

TEST_CASE("over-aligned values arrive aligned in every space") {
  const auto body = [](const Rig& rig) {
    Page page{};
    page.values.back() = 30;
    Line line{};
    line.values[7] = 40;
    for (const Space space : {Space::param, Space::constant, Space::global}) {
      CAPTURE(space);
      rig.expect(33, "page", char{1}, place(space, raw(page)), char{2});
      rig.expect_over(range(1), 41, "line", char{1}, place(space, line));
      rig.expect_over(range(1), 40, "lines", place(space, std::vector(9, line)));
    }
    rig.expect(33, "page", char{1}, fold(raw(page)), char{2});
    rig.expect_over(range(1), 40, "lines", dynamic(std::vector(3, line)));
  };
  with_each_rig(aligned_kernels, body,
                {.files = {{"line.h", "#pragma once\nstruct alignas(64) Line { double values[8]; };\n"}}});
}

}  // namespace
}  // namespace kiln::test

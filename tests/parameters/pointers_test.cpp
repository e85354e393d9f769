#include <array>

#include "tests/parameters/fixture.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view pointer_kernels = R"(
  struct Cell { float mass; int kind; };
  struct Wide { float mass; int kind, age; };
  enum Phase { solid, liquid, gas };
  __global__ void cell(double* out, const Cell* __restrict__ cells) { *out = cells[1].mass + cells[1].kind; }
  __global__ void grow(double* out, Cell* cells) { *out = cells->mass *= 2; }
  __global__ void wide(double* out, Wide* cells) { *out = cells->age; }
  __global__ void number(double* out, double* numbers) { *out = *numbers; }
  __global__ void count(double* out, unsigned long long* count) { *out = atomicAdd(count, 1ULL); }
  __global__ void rows(double* out, const float (*rows)[2]) { *out = rows[1][0]; }
  __global__ void phase(double* out, const Phase* phases) { *out = phases[1] == gas; }
  __global__ void table(double* out, float** rows) { *out = rows[1][0]; }
  __global__ void cell_table(double* out, const Cell* const* rows) { *out = rows[0][1].kind; }
  __global__ void flag(double* out, volatile int* flag) { *out = *flag; }
  __global__ void flags(double* out, volatile int** flags) { *out = **flags; }
  __global__ void optional(double* out, const Cell* cells) { *out = cells == nullptr ? 7 : cells->kind; }
  void spanned(kiln::index, double* out, kiln::Span<const Cell> cells) { *out = cells[cells.size() - 1].kind; }
  void generic(kiln::index, const auto& out, Cell* first, const auto& more) {
    const Cell* second = more;
    out[0] = first->kind + second[more.size() - 1].kind;
  }
  void untyped(kiln::index, const auto& out, const auto& cells) { out[0] = cells[0].mass; })";

TEST_CASE("memory of a host type with no rule reaches a pointer to the kernel's own type") {
  with_each_rig(pointer_kernels, [](const Rig& rig) {
    const Buffer<Cell> cells = rig.upload(std::vector<Cell>{{1.5F, 2}, {3.5F, 4}});
    rig.expect(7.5, "cell", cells);
    rig.expect(7.5, "cell", cells.data());
    rig.expect(7.5, "cell", device_span<const Cell>(cells.data(), cells.size()));
    rig.expect_over(range(1), 4, "spanned", cells);
    rig.expect_over(range(1), 6, "generic", cells.data(), cells);
    rig.expect(3, "grow", cells);
    if (rig.runs()) CHECK(cells.download()[0].mass == 3);
    rig.expect(3, "rows", rig.upload(std::vector<std::array<float, 2>>{{1, 2}, {3, 4}}));
    enum class Phase { solid, liquid, gas };
    rig.expect(1, "phase", rig.upload(std::vector{Phase::liquid, Phase::gas}));
  });
}

TEST_CASE("long and long long stand for each other, if their signs agree") {
  with_each_rig(pointer_kernels, [](const Rig& rig) {
    rig.expect(3, "count", rig.upload(std::vector{3UL}));
    CHECK_CONTAINS(rig.error("count", Buffer<long>()), "parameter 2 of count does not take");
    CHECK_CONTAINS(rig.error("count", Buffer<double>()), "parameter 2 of count does not take");
  });
}

TEST_CASE("a pointer to elements of another size or kind, or that drops const, is refused") {
  with_each_rig(pointer_kernels, [](const Rig& rig) {
    const Buffer<Cell> cells;
    CHECK_CONTAINS(rig.error("wide", cells),
                   "argument 2 is a buffer of 8-byte objects, which parameter 2 of wide does not take. The parameter "
                   "must point to a struct of that size");
    CHECK_CONTAINS(rig.error("number", cells.data()), "is a pointer to 8-byte objects, which parameter 2 of number");
    CHECK_CONTAINS(rig.error("grow", Buffer<const Cell>()), "is a buffer of const 8-byte objects, which");
    CHECK_CONTAINS(rig.error("grow", Buffer<double>()), "is a buffer of double, which parameter 2 of grow");
    CHECK_CONTAINS(rig.error("phase", Buffer<short>()), "is a buffer of short, which parameter 2 of phase");
    CHECK_CONTAINS(rig.error("table", Buffer<int*>()), "is a buffer of int*, which parameter 2 of table");
    CHECK_CONTAINS(rig.error("table", Buffer<const float*>()), "is a buffer of float const*, which");
    CHECK_CONTAINS(rig.error_over(range(1), "untyped", cells), "the kernel doesn't know the type of these elements");
    CHECK_CONTAINS(rig.error_over(range(1), "untyped", slices(cells, 1)), "is slices of a buffer of 8-byte objects");
  });
}

TEST_CASE("pointers to pointers, volatile pointers and null pointers") {
  with_each_rig(pointer_kernels, [](const Rig& rig) {
    const Buffer<float> numbers = rig.upload(std::vector<float>{5});
    const Buffer<float*> rows = rig.upload(std::vector<float*>{nullptr, numbers.data()});
    rig.expect(5, "table", rows);
    rig.expect(5, "table", rows.data());
    const Buffer<Cell> cells = rig.upload(std::vector<Cell>{{1, 2}, {3, 4}});
    rig.expect(4, "cell_table", rig.upload(std::vector{cells.data()}));
    const Buffer<int> flag = rig.upload(std::vector{9});
    volatile int* const changing = flag.data();
    rig.expect(9, "flag", changing);
    rig.expect(9, "flags", rig.upload(std::vector{changing}));
    rig.expect(7, "optional", nullptr);
    rig.expect(7, "optional", fold(nullptr));
    rig.expect(7, "optional", static_cast<Cell*>(nullptr));
    CHECK_CONTAINS(rig.error("optional", 0), "argument 2 is of type int, which parameter 2 of optional does not take");
  });
}

TEST_CASE("__restrict__ pointers arrive, wherever they stand among the arguments") {
  constexpr std::string_view source = R"(
    struct Cell { float mass; int kind; };
    __global__ void mixed(double* __restrict__ out, char c, const float* __restrict__ a, const Cell* __restrict__ cells,
                          short s, const float* plain, const float* __restrict__ spilled) {
      *out = c + a[1] + cells[1].kind + s + *plain + spilled[2];
    }
    void ranged(kiln::index i, double* __restrict__ out, const auto& values) { *out = values[values.size() - 1] + i; })";
  with_each_rig(source, [](const Rig& rig) {
    const Buffer<float> a = rig.upload(std::vector<float>{10, 200, 3000});
    const Buffer<Cell> cells = rig.upload(std::vector<Cell>{{1, 2}, {3, 40000}});
    rig.expect(43213, "mixed", char{1}, a, cells, short{2}, a.data(), by_ref(a));
    rig.expect(43213, "mixed", fold(char{1}), a.data(), cells.data(), short{2}, a, a);
    rig.expect_over(range(1), 3000, "ranged", a);
  });
}

TEST_CASE("a repeated or bound launch passes new __restrict__ pointers") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel twice =
        engine.kernel("void twice(int* __restrict__ to, const int* __restrict__ from) { *to = 2 * *from; }", "twice");
    const Buffer<int> a = device.upload(std::vector{1});
    const Buffer<int> b = device.zeros<int>(1);
    twice(device.stream(), grid(1, 1), b, a);
    twice(device.stream(), grid(1, 1), a, b);
    Launch bound = twice.bind(device.stream(), grid(1, 1), b, a);
    bound();
    bound.set(1, a);
    bound.set(2, b);
    bound();
    CHECK(a.download()[0] == 16);
  });
}

}  // namespace
}  // namespace kiln::test

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <tuple>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace folding {
namespace {

/// Folds the values as members, then as a table, and compares the bytes that a kernel stores.
template <class T>
void check_exact(const Rig& rig, const std::vector<T>& values) {
  kiln::Record members;
  for (const T& value : values) members.add("m" + std::to_string(members.size()), kiln::fold(value));
  const std::string body = "int i = 0; kiln::for_each(x, [&](const auto& v) { y[i++] = v; });";
  const auto check_stored = [&](const auto& folded) {
    const auto stored = rig.device.zeros<T>(values.size());
    CHECK(rig.seen(body, folded, stored).empty());
    const bool same_bits = std::memcmp(stored.download().data(), values.data(), values.size() * sizeof(T)) == 0;
    CHECK(same_bits);
  };
  check_stored(members);
  check_stored(kiln::fold(values));
}

template <class Float, class Bits>
void check_exact_floats(const Rig& rig) {
  using Limits = std::numeric_limits<Float>;
  const auto infinity = std::bit_cast<Bits>(Limits::infinity());
  const auto negative_nan = std::bit_cast<Float>(static_cast<Bits>(~Bits{0} - 5));
  check_exact<Float>(rig, {0, -Float{0}, Limits::denorm_min(), -Limits::min() / 2, Limits::min(), Limits::lowest(),
                           Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), negative_nan, Float{1} / 3});
  check_exact<Float>(rig, {1, Limits::signaling_NaN(), std::bit_cast<Float>(static_cast<Bits>(infinity + 1))});
}

}  // namespace

TEST_CASE("folded floats are exact to the bit") {
  on_each_rig([](Rig& rig) {
    check_exact_floats<float, std::uint32_t>(rig);
    check_exact_floats<double, std::uint64_t>(rig);
  });
}

TEST_CASE("folded integers are exact at their extremes") {
  on_each_rig([](Rig& rig) {
    check_exact<std::int64_t>(rig, {INT64_MIN, INT64_MAX, -1, INT32_MIN, std::int64_t{1} << 31});
    check_exact<std::uint64_t>(rig, {UINT64_MAX, std::uint64_t{1} << 63U, 0});
    check_exact<std::int32_t>(rig, {INT32_MIN, INT32_MAX, -1});
    check_exact<std::int8_t>(rig, {INT8_MIN, INT8_MAX, -1});
  });
}

TEST_CASE("zero and minus zero are different folds") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.run("put(x);", kiln::fold(0.0)) == "0");
    CHECK(rig.run("put(x);", kiln::fold(-0.0)) == "-0");
    CHECK(rig.run("put(x);", kiln::fold(0.0)) == "0");
    CHECK(rig.compiles() == 2);
  });
}

TEST_CASE("a folded object takes no bytes, and its members are constant expressions") {
  on_each_rig([](Rig& rig) {
    const std::string body = R"(
      using Grid = kiln::type_of<decltype(x)>;
      static_assert(Grid::halo == 1);
      static_assert(kiln::type_of<decltype(y)>::size() == 2 && kiln::type_of<decltype(y)>{}[1] == 6);
      char row[Grid::nx];
      put(sizeof row, x.ny);)";
    const std::vector table{5, 6};
    CHECK(rig.seen(body, kiln::fold(model::Grid{40, 30, 1}), kiln::fold(table)) == "40 30");
    CHECK(rig.run(body, kiln::fold(model::Grid{41, 30, 1}), kiln::fold(table)) == "41 30");
    CHECK(rig.plan(body, kiln::fold(model::Grid{40, 30, 1}), kiln::fold(table)).parts.size() == 1);
  });
}

TEST_CASE("a reference binds to a folded member, and a folded table takes a run-time index") {
  on_each_rig([](Rig& rig) {
    rig.prologue = R"(
      __noinline__ int through(const int& value) { return value; }
      __noinline__ int width(const auto& grid) { return grid.nx; })";
    const auto record = kiln::Record()
                            .add("grid", model::Grid{4, 5, 6})
                            .add("table", std::vector{7, 8, 9})
                            .add("grids", std::vector<model::Grid>(3, {1, 2, 3}));
    CHECK(rig.seen("const auto& ny = x.grid.ny; put(ny, through(x.grid.halo), width(x.grid), through(x.table[y]), "
                   "width(x.grids[y]), through(z));",
                   kiln::fold(record), 2, kiln::fold(11)) == "5 6 4 9 1 11");
  });
}

TEST_CASE("an annotation keeps a temporary Record alive") {
  on_each_rig([](Rig& rig) {
    const auto folded = kiln::fold(kiln::Record().add("n", 4).name("Four"));
    CHECK(rig.run("put(x.n);", folded) == "4");
  });
}

TEST_CASE("a folded table too large for the code still has its values") {
  on_each_rig([](Rig& rig) {
    std::vector<double> table(100'000, 1.0);
    CHECK(rig.seen("put(x[y]);", kiln::fold(table), 99'999) == "1");
    table.back() = 2;
    CHECK(rig.run("put(x[y]);", kiln::fold(table), 99'999) == "2");
  });
}

TEST_CASE("a change anywhere in a folded table is a new variant") {
  on_each_rig([](Rig& rig) {
    std::vector<int> table(200, 1);
    for (const int last : {1, 2, 1, 2}) {
      table.back() = last;
      CHECK(rig.run("put(x[y]);", kiln::fold(table), 199) == std::to_string(last));
    }
    CHECK(rig.compiles() == 2);
  });
}

TEST_CASE("dynamic undoes every fold inside it, and every length") {
  on_each_rig([](Rig& rig) {
    for (const int n : {3, 0, 700}) {
      const auto closure =
          kiln::Record().add("n", kiln::fold(n)).add("table", std::vector<int>(static_cast<std::size_t>(n), 2));
      CHECK(rig.run("int sum = 0; for (int v : x.table) sum += v; put(sum + x.n);", kiln::dynamic(closure)) ==
            std::to_string(3 * n));
    }
    CHECK(rig.compiles() == 1);
  });
}

TEST_CASE("an object behind a shared_ptr can be folded in one place and read at run time in another") {
  on_each_rig([](Rig& rig) {
    const auto shared = std::make_shared<std::pair<int, std::vector<int>>>(1, std::vector<int>(200, 2));
    const std::string body = "put(x.first, x.second[199], y.first, y.second[199]);";
    CHECK(rig.seen(body, shared, kiln::fold(shared)) == "1 2 1 2");
    shared->first = 3;
    CHECK(rig.run(body, shared, kiln::fold(shared)) == "3 2 3 2");
    shared->second.back() = 4;
    CHECK(rig.run(body, shared, kiln::fold(shared)) == "3 4 3 4");
  });
}

}  // namespace folding

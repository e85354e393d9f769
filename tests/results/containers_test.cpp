#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace containers {

struct Arrays {
  int plain[3];
  float matrix[2][2];
  std::array<model::Grid, 2> grids;
  std::array<short, 0> none;
};

struct Column {
  int id;
  std::vector<double> levels;
  std::optional<model::Point> probe;
};

struct Flux {
  float rate;
};
struct Value {
  double level;
  int side;
};
using Condition = std::variant<Flux, Value, std::monostate>;

}  // namespace containers

KILN_ADAPT(containers::Arrays, plain, matrix, grids, none);
KILN_ADAPT(containers::Column, id, levels, probe);

template <>
struct kiln::adapt<containers::Flux> {
  KILN_FIELDS(containers::Flux, rate);
  static constexpr std::string_view name = "Flux";
};
template <>
struct kiln::adapt<containers::Value> {
  KILN_FIELDS(containers::Value, level, side);
  static constexpr std::string_view name = "Value";
};

namespace containers {

TEST_CASE("C arrays, std::array and std::span are arrays") {
  on_each_rig([](Rig& rig) {
    const Arrays arrays{{1, 2, 3}, {{4, 5}, {6, 7}}, {{{8, 9, 10}, {11, 12, 13}}}, {}};
    const std::string body = R"(
      for (int v : x.plain) put(v);
      put(x.matrix[1][0], x.matrix[0].size(), x.grids[1].ny, x.grids.front().nx, x.none.size(), y.size(), y.back());)";
    const std::span<const int> tail(arrays.plain + 1, 2);
    CHECK(rig.seen(body, arrays, tail) == "1 2 3 6 2 12 8 0 2 3");
    CHECK(rig.seen(body, kiln::fold(arrays), kiln::fold(tail)) == "1 2 3 6 2 12 8 0 2 3");
    CHECK(rig.seen(body, kiln::dynamic(arrays), kiln::dynamic(tail)) == "1 2 3 6 2 12 8 0 2 3");
    CHECK_CONTAINS(rig.refusal("x.plain[0] = 1;", arrays), "doesn't compile");
  });
}

TEST_CASE("nested vectors may be even, ragged or empty") {
  on_each_rig([](Rig& rig) {
    using Rows = std::vector<std::vector<int>>;
    const std::string body = "put(x.size()); for (const auto& row : x) { put(-row.size()); for (int v : row) put(v); }";
    CHECK(rig.seen(body, Rows{{1, 2}, {3, 4}}) == "2 -2 1 2 -2 3 4");
    CHECK(rig.seen(body, Rows{{}, {1, 2, 3}, {4}}) == "3 0 -3 1 2 3 -1 4");
    const std::size_t compiles = rig.compiles();
    CHECK(rig.run(body, Rows{{5}, {}, {6, 7}}) == "3 -1 5 0 -2 6 7");
    CHECK(rig.compiles() == compiles);
    CHECK(rig.seen(body, Rows{{}, {}}) == "2 0 0");
    CHECK(rig.seen(body, Rows{}) == "0");
    CHECK(rig.seen("for (const auto& rows : x) for (const auto& row : rows) for (int v : row) put(v);",
                   std::vector<Rows>{{}, {{1}, {2, 3}}, {{}, {4}, {5}}}) == "1 2 3 4 5");
  });
}

TEST_CASE("vector<bool> is an array of bool") {
  on_each_rig([](Rig& rig) {
    std::vector<bool> bits(1001);
    bits[0] = bits[999] = true;
    const std::string body = "int n = 0; for (bool bit : x) n += bit; put(x.size(), n);";
    CHECK(rig.seen(body, bits) == "1001 2");
    bits[1000] = true;
    CHECK(rig.run(body, bits) == "1001 3");
    CHECK(rig.seen(body, std::vector<bool>{}) == "0 0");
    CHECK(rig.device.upload(bits).download() == bits);
  });
}

TEST_CASE("what differs among a vector's elements is run-time data") {
  on_each_rig([](Rig& rig) {
    std::vector<Column> columns{{1, {0.5}, {}}, {2, {}, model::Point{'a', 7, 8}}, {3, {1.5, 2.5}, {}}};
    const std::string body = R"(
      for (const auto& column : x) {
        put(column.id, column.probe.has_value());
        for (double level : column.levels) put(level);
        kiln::if_present(column.probe, [&](const auto& point) { put(point.weight); });
      })";
    CHECK(rig.seen(body, columns) == "1 0 0.5 2 1 7 3 0 1.5 2.5");
    CHECK(rig.seen(body, kiln::fold(columns)) == "1 0 0.5 2 1 7 3 0 1.5 2.5");
    const std::size_t compiles = rig.compiles();
    std::swap(columns[0], columns[1]);
    CHECK(rig.run(body, columns) == "2 1 7 1 0 0.5 3 0 1.5 2.5");
    CHECK(rig.compiles() == compiles);
    CHECK(rig.seen(body, std::vector<Column>{}).empty());
  });
}

TEST_CASE("an absent optional compiles no code for its value") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x.has_value(), x.value_or(-1), bool(x));";
    CHECK(rig.seen(body, std::optional(4)) == "1 4 1");
    CHECK(rig.seen(body, std::optional<int>()) == "0 -1 0");
    CHECK(rig.seen("kiln::if_present(x, [&](const auto& v) { put(v.no_such_member); }); put(1);",
                   std::optional<int>()) == "1");
    CHECK(rig.seen("put(x->ny, (*x).nx, x.value().halo);", std::optional(model::Grid{1, 2, 3})) == "2 1 3");
  });
}

TEST_CASE("a dynamic optional gains and loses its value without a compile") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x.has_value()); kiln::if_present(x, [&](const auto& grid) { put(grid.ny); });";
    CHECK(rig.run(body, kiln::dynamic(std::optional<model::Grid>())) == "0");
    CHECK(rig.run(body, kiln::dynamic(std::optional(model::Grid{1, 2, 3}))) == "1 2");
    CHECK(rig.run(body, kiln::dynamic(std::optional<model::Grid>())) == "0");
    CHECK(rig.compiles() == 1);
  });
}

TEST_CASE("smart pointers and references stand for their object") {
  on_each_rig([](Rig& rig) {
    const model::Grid grid{7, 8, 9};
    CHECK(rig.seen("put(x.nx, y[1], z.halo);", std::make_shared<model::Grid>(grid),
                   std::make_unique<std::vector<int>>(2, 5), std::cref(grid)) == "7 5 9");
    const std::vector<std::shared_ptr<int>> with_null{std::make_shared<int>(1), nullptr};
    CHECK_CONTAINS(rig.refusal("", with_null), "argument 1 [1] is a null pointer");
  });
}

TEST_CASE("a table that many elements point to is stored once, and they all see its changes") {
  on_each_rig([](Rig& rig) {
    const auto table = std::make_shared<std::vector<double>>(1000, 1.0);
    const std::vector sharers(100, table);
    const std::string body = "put(x[0][999], x[99][999], y[999]);";
    CHECK(rig.seen(body, sharers, table) == "1 1 1");
    CHECK(rig.plan(body, sharers, table).global_bytes < 2 * 8000 + 1000);
    table->back() = 2;
    CHECK(rig.run(body, sharers, table) == "2 2 2");
    std::vector apart = sharers;
    apart.back() = std::make_shared<std::vector<double>>(1000, 3.0);
    CHECK(rig.run(body, apart, table) == "2 3 2");
  });
}

TEST_CASE("pairs, tuples and records are reached by position") {
  on_each_rig([](Rig& rig) {
    const std::tuple mixed{1, std::vector{2.5, 3.5}, std::tuple<>{}, kiln::fold(4)};
    const auto record = kiln::Record().add("a", 7).add("b", kiln::fold(8.5)).add("c", std::int8_t{-9});
    CHECK(rig.seen(R"(put(x.first, kiln::get<1>(x).ny, kiln::get<0>(y), kiln::get<1>(y)[1], kiln::get<3>(y), z.b);
                      kiln::for_each(z, put);
                      kiln::for_each(kiln::get<1>(y), put);
                      kiln::for_each(kiln::get<2>(y), put);)",
                   std::pair(0.5F, model::Grid{5, 6, 7}), mixed, record) == "0.5 6 1 3.5 4 8.5 7 8.5 -9 2.5 3.5");
    CHECK_CONTAINS(rig.refusal("put(kiln::get<4>(x));", mixed), "no member at this position");
  });
}

TEST_CASE("a variant is the alternative that it holds, and is visited where elements differ") {
  on_each_rig([](Rig& rig) {
    rig.prologue = R"(
      double size_of(const auto& condition) {
        return kiln::visit(condition, [](const auto& held) -> double {
          if constexpr (kiln::is<"Flux", decltype(held)>) return held.rate;
          else if constexpr (kiln::is<"Value", decltype(held)>) return held.level * held.side;
          else return 0;
        });
      })";
    CHECK(rig.seen("put(x.rate, size_of(x), size_of(y));", Condition(Flux{2}), Condition(Value{3, -1})) == "2 2 -3");
    const std::string body = "for (const auto& condition : x) put(size_of(condition));";
    CHECK(rig.seen(body, std::vector<Condition>{Value{3, -1}, std::monostate(), Flux{2}}) == "-3 0 2");
    const std::size_t compiles = rig.compiles();
    CHECK(rig.run(body, std::vector<Condition>{Flux{4}, Value{5, 1}, std::monostate()}) == "4 5 0");
    CHECK(rig.compiles() == compiles);
    CHECK(rig.seen(body, std::vector<Condition>{std::monostate(), Value{6, 1}}) == "0 6");
    CHECK(rig.seen(body, std::vector<Condition>{Flux{1}, Flux{2}}) == "1 2");
    CHECK(rig.seen(body, std::vector<Condition>{}).empty());
  });
}

TEST_CASE("elements with different members are refused, naming both") {
  on_each_rig([](Rig& rig) {
    const auto with_a = kiln::Record().add("a", 1);
    const std::string error = rig.refusal("", std::vector{with_a, with_a, kiln::Record().add("b", 1)});
    CHECK_CONTAINS(error, "argument 1 [0] and argument 1 [2] differ");
    CHECK_CONTAINS(rig.refusal("", std::vector{with_a, kiln::Record().add("a", 1.0)}),
                   "one is of type int, the other of type double");
    CHECK(rig.compiles() == 0);
  });
}

}  // namespace containers

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "engine/support/text.hpp"
#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

// Containers and annotations inside one another.
namespace nesting {

TEST_CASE("a long vector of objects that are folded alike") {
  on_each_rig([](Rig& rig) {
    std::vector grids(3000, model::Grid{1, 2, 3});
    const std::string body = "int sum = 0; for (const auto& grid : x) sum += grid.ny; put(sum, x[y].halo);";
    CHECK(rig.seen(body, kiln::fold(grids), 2999) == "6000 3");
    grids.back().halo = 4;
    CHECK(rig.run(body, kiln::fold(grids), 2999) == "6000 4");
  });
}

TEST_CASE("optionals nest, and hold vectors, in elements that differ") {
  on_each_rig([](Rig& rig) {
    using Inner = std::optional<std::vector<int>>;
    const std::vector<std::optional<Inner>> cells{std::nullopt, Inner(), Inner({1, 2}), Inner(std::vector<int>())};
    const std::string body = R"(
      for (const auto& cell : x) put(!cell ? -2 : !*cell ? -1 : (*cell)->size());
      put((**x[2])[1]);)";
    CHECK(rig.seen(body, cells) == "-2 -1 2 0 2");
    CHECK(rig.seen(body, kiln::fold(cells)) == "-2 -1 2 0 2");
  });
}

TEST_CASE("variants of numbers, and of variants, are visited") {
  on_each_rig([](Rig& rig) {
    using Number = std::variant<char, double>;
    using Cell = std::variant<Number, short>;
    const std::string body = "for (const auto& cell : x) kiln::visit(cell, [&](auto v) { put(sizeof v, v); });";
    const std::vector<Cell> cells{Number('a'), short{3}, Number(0.5)};
    CHECK(rig.seen(body, cells) == "1 97 2 3 8 0.5");
    CHECK(rig.seen(body, kiln::fold(cells)) == "1 97 2 3 8 0.5");
    CHECK(rig.seen(body, kiln::fold(std::vector<Cell>{Number(1.5), Number(2.5)})) == "8 1.5 8 2.5");
    CHECK(rig.run(body, kiln::fold(std::vector<Cell>{Number(1.5), Number(3.5)})) == "8 1.5 8 3.5");
  });
}

TEST_CASE("folded and plain elements mix in one vector") {
  on_each_rig([](Rig& rig) {
    const std::string body = "for (const auto& r : x) put(r.n, r.table[1]);";
    const auto folded = kiln::Record().add("n", kiln::fold(1)).add("table", kiln::fold(std::vector{0, 2}));
    for (const int n : {1, 5, 6}) {
      const auto plain = kiln::Record().add("n", n).add("table", std::vector{kiln::fold(0), kiln::fold(n + 1)});
      const std::string values = std::to_string(n) + " " + std::to_string(n + 1);
      CHECK(rig.run(body, std::vector{folded, plain}) == "1 2 " + values);
      CHECK(rig.run(body, std::vector{plain, folded}) == values + " 1 2");
    }
  });
}

TEST_CASE("by_ref inside an element leaves the vector where it is, and other places move it") {
  on_each_rig([](Rig& rig) {
    const auto element = [](double value) {
      return kiln::Record()
          .add("table", kiln::by_ref(std::vector(900, value)))
          .add("scale", kiln::place(kiln::Space::constant, value));
    };
    const std::string body = "put(x[1].table[899], x[0].scale);";
    CHECK(rig.seen(body, std::vector{element(1), element(2)}) == "2 1");
    CHECK(rig.run(body, std::vector{element(3), element(4)}) == "4 3");
    const kiln::Plan plan = rig.plan(body, std::vector{element(1), element(2)});
    CHECK(plan.constant_bytes == 32);
    CHECK(plan.global_bytes == 14'400);
  });
}

TEST_CASE("lengths are demoted inside elements, optionals and folds") {
  on_each_rig([](Rig& rig) {
    for (std::size_t length = 1; length < 40; ++length) {
      const std::vector row(length, static_cast<int>(length));
      const std::string n = std::to_string(length);
      CHECK(rig.run("put(x[1].back(), y->back(), z.back());", std::vector(2, row), std::optional(row),
                    kiln::fold(row)) == kiln::concat(n, " ", n, " ", n));
    }
    CHECK(rig.compiles() == 5);
  });
}

TEST_CASE("for_each visits a Record with more members than the limit on template depth") {
  on_each_rig([](Rig& rig) {
    kiln::Record wide;
    for (int i = 1; i <= 250; ++i) wide.add("m" + std::to_string(i), i);
    CHECK(rig.seen("int sum = 0; kiln::for_each(x, [&](int v) { sum += v; }); put(sum);", wide) == "31375");
  });
}

}  // namespace nesting

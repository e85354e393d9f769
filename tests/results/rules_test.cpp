#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace rules {

struct Ramp {
  std::size_t length;
  double start;
};

/// Its rule has a hand-written `fields`, which works on a default-constructed object.
struct Gauge {
  double metres = 0;
};

/// Its rule can't run on a default-constructed object, so it has a `prototype`.
struct Sampled {
  std::shared_ptr<const model::Grid> grid;
};

struct Unsampled : Sampled {};

template <int Factor>
struct Scaled {
  int value;
};

struct Tree {
  int value;
  std::vector<Tree> branches;
};

}  // namespace rules

KILN_ADAPT(rules::Tree, value, branches);

template <>
struct kiln::adapt<rules::Ramp> {
  static std::vector<double> convert(const rules::Ramp& ramp) {
    std::vector<double> values(ramp.length);
    std::iota(values.begin(), values.end(), ramp.start);
    return values;
  }
};

template <>
struct kiln::adapt<rules::Gauge> {
  static void fields(const rules::Gauge& gauge, auto& out) { out("centimetres", gauge.metres * 100); }
};

template <>
struct kiln::adapt<rules::Sampled> {
  static void fields(const rules::Sampled& sampled, auto& out) { out("width", kiln::fold(sampled.grid->nx)); }
  static rules::Sampled prototype() { return {std::make_shared<const model::Grid>(model::Grid{4, 4, 1})}; }
};

template <>
struct kiln::adapt<rules::Unsampled> {
  static void fields(const rules::Unsampled& value, auto& out) { adapt<rules::Sampled>::fields(value, out); }
};

template <int Factor>
struct kiln::adapt<rules::Scaled<Factor>> {
  KILN_FIELDS(rules::Scaled<Factor>, value);
  static constexpr std::string_view name = Factor == 2 ? "Twice" : "Thrice";
  static constexpr std::string_view preamble = "int times(int a, int b) { return a * b; }";
  static constexpr std::string_view methods =
      Factor == 2 ? "int get() const { return times(value, 2); }" : "int get() const { return times(value, 3); }";
};

namespace rules {

TEST_CASE("fields, convert and methods make a vector of tracers callable") {
  on_each_rig([](Rig& rig) {
    const auto tracer = [&](float first, int width) {
      return model::Tracer{"kg",
                           {"c", rig.device.upload(std::vector<float>{first, 2, 3, 4, 5, 6}),
                            std::make_shared<const model::Grid>(model::Grid{width, 2, 0})}};
    };
    const std::string body = "for (const auto& tracer : x) put(tracer(0, 0), tracer(1, 1));";
    CHECK(rig.seen(body, std::vector{tracer(10, 3), tracer(20, 3)}) == "10 5 20 5");
    CHECK(rig.seen(body, std::vector{tracer(10, 3), tracer(20, 2)}) == "10 5 20 4");
  });
}

TEST_CASE("convert may return a temporary of any size") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x.size(), x.back(), y[0].back(), y[1].back());";
    CHECK(rig.seen(body, Ramp{3, 1}, std::vector<Ramp>{{500, 0}, {500, 1000}}) == "3 3 499 1499");
    CHECK(rig.run(body, Ramp{3, 2}, std::vector<Ramp>{{500, 1000}, {500, 0}}) == "3 4 1499 499");
    CHECK(rig.seen(body, Ramp{20'000, 1}, std::vector<Ramp>{{1, 0}, {500, 0}}) == "20000 20000 0 499");
  });
}

TEST_CASE("types with the same members run their own methods, and a common preamble is emitted once") {
  on_each_rig([](Rig& rig) {
    const std::string body = R"(put(x.get(), y.get(), kiln::is<"Twice", decltype(x)>, kiln::is<"Twic", decltype(x)>,
                                    kiln::is<"Twice", int>);)";
    CHECK(rig.seen(body, Scaled<2>{5}, Scaled<3>{5}) == "10 15 1 0 0");
    CHECK(rig.run(body, Scaled<3>{5}, Scaled<2>{5}) == "15 10 0 0 0");
  });
}

TEST_CASE("methods that are edited between launches or runs are never served from the cache") {
  const kiln::test::TempDir cache;
  on_each_rig({.cache_dir = cache.path()}, [&](Rig& rig) {
    const auto adding = [](const std::string& term) {
      return kiln::Record().add("value", 5).methods("int get() const { return value + " + term + "; }");
    };
    CHECK(rig.run("put(x.get());", adding("1")) == "6");
    CHECK(rig.run("put(x.get());", adding("2")) == "7");
    rig.engine = kiln::Engine({.cache_dir = cache.path()});
    CHECK(rig.run("put(x.get());", adding("3")) == "8");
    CHECK(rig.run("put(x.get());", adding("1")) == "6");
    CHECK(rig.compiles() == 1);
  });
}

TEST_CASE("the loop over an empty vector compiles") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen("for (const auto& grid : x) put(grid.nx); put(x.size());", std::vector<model::Grid>{}) == "0");
    CHECK(rig.seen("for (const auto& s : x) put(s.get()); put(x.size());", std::vector<Scaled<2>>{}) == "0");
    CHECK(rig.seen("for (const auto& g : x) put(g.centimetres); put(x.size());", std::vector<Gauge>{}) == "0");
    CHECK(rig.seen("for (const auto& s : x) put(s.width); put(x.size());", std::vector<Sampled>{}) == "0");
    CHECK(rig.seen("for (const auto& ramp : x) put(ramp[0]); put(x.size());", std::vector<Ramp>{}) == "0");
    CHECK(rig.seen("put(x.value, x.branches[0].value, x.branches[0].branches.size());", Tree{1, {{2, {}}}}) == "1 2 0");
  });
}

// The library's own checks would stop Field's rule where it binds a reference to a null grid.
#ifndef _GLIBCXX_ASSERTIONS
TEST_CASE("an empty vector of tracers has its methods, though their rule follows a pointer") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen("for (const auto& t : x) put(t(0, 0)); put(x.size());", std::vector<model::Tracer>{}) == "0");
  });
}
#endif

TEST_CASE("an empty vector of a type whose rule crashes on a default object says what to add") {
  on_each_rig([](Rig& rig) {
    const std::vector<Unsampled> none;
    CHECK(rig.seen("put(x.size());", none) == "0");
    CHECK_CONTAINS(rig.refusal("for (const auto& s : x) put(s.width);", none), "prototype()");
  });
}

TEST_CASE("for_each takes an empty vector whose members can't be learnt") {
  on_each_rig([](Rig& rig) {
    const std::string body = "put(x.size()); kiln::for_each(x, [&](const auto& record) { put(record.a); });";
    CHECK(rig.seen(body, std::vector<kiln::Record>{}) == "0");
    CHECK(rig.seen(body, std::vector(2, kiln::Record().add("a", 7))) == "2 7 7");
  });
}

TEST_CASE("a member name that isn't an identifier, or is repeated, is refused before any compile") {
  on_each_rig([](Rig& rig) {
    for (const std::string name : {"a; int b", "class", "", "2x", "a b", "__kiln_value", "a/*"}) {
      CHECK_CONTAINS(rig.refusal("", kiln::Record().add("inner", kiln::Record().add(name, 1))),
                     "argument 1 .inner has a member named \"" + name + "\"");
    }
    CHECK_CONTAINS(rig.refusal("", kiln::Record().add("a", 1).add("a", 2)), "two members named \"a\"");
    CHECK(rig.compiles() == 0);
  });
}

TEST_CASE("members may have Greek names, or names that the library also uses") {
  on_each_rig([](Rig& rig) {
    const auto record =
        kiln::Record().add("Δt", 0.5).add("ρ", kiln::fold(1025)).add("index", 1).add("size", 2).add("kiln", 3);
    CHECK(rig.seen("put(x.Δt, x.ρ, x.index, x.size, x.kiln);", record) == "0.5 1025 1 2 3");
  });
}

TEST_CASE("a rule's name may hold any characters") {
  on_each_rig([](Rig& rig) {
    CHECK(rig.seen(R"(put(kiln::is<"a\"; b\\\n", decltype(x)>);)", kiln::Record().name("a\"; b\\\n")) == "1");
  });
}

TEST_CASE("a mistake in methods is reported with the member's path") {
  on_each_rig([](Rig& rig) {
    const auto broken = kiln::Record().add("a", 1).methods("int get() const {\n  return nonsense;\n}");
    const std::string error = rig.refusal("put(x.part.get());", kiln::Record().add("part", broken));
    CHECK_CONTAINS(error, "methods of argument 1 .part");
    CHECK_CONTAINS(error, "nonsense");
    CHECK_LACKS(error, "__kiln");
    CHECK_CONTAINS(rig.refusal("", kiln::Record().add("a", 1).methods("int extra;")), "methods can't add data members");
  });
}

}  // namespace rules

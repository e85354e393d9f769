#include <array>
#include <map>
#include <random>
#include <string>

#include "tests/launching/fixtures.hpp"

// A launch compares its arguments with an earlier launch's, and their names and types only by a hash. Each case gives
// one kernel closures that this comparison could confuse.
namespace compared {

struct Either {
  bool left = false;
  long value = 0;
};
struct Named {
  std::map<std::string, long> values;
};
struct Counted {
  std::vector<long> values;
  int* runs = nullptr;
};
struct Link {
  std::unique_ptr<long> value;
};

}  // namespace compared

template <>
struct kiln::adapt<compared::Either> {
  static void fields(const compared::Either& either, auto& out) {
    either.left ? out("a_long_name_on_the_side_of_l", either.value) : out("a_long_name_on_the_side_of_r", either.value);
  }
};
template <>
struct kiln::adapt<compared::Named> {
  static void fields(const compared::Named& named, auto& out) noexcept {
    for (const auto& [name, value] : named.values) out(name, value);
  }
};
template <>
struct kiln::adapt<compared::Counted> {
  static void fields(const compared::Counted& counted, auto& out) {
    ++*counted.runs;
    out("values", counted.values);
  }
};
KILN_ADAPT(compared::Link, value);

namespace kiln::test {
namespace {

/// Launches one kernel, which stores `expression` of its arguments `x` and `y`.
class Evaluator {
 public:
  Evaluator(const Engine& engine, const Device& device, const std::string& expression)
      : stream_(device.stream()),
        out_(device.zeros<long>(1)),
        kernel_(engine.kernel(
            "void f(kiln::index, auto out, const auto& x, const auto& y) { out[0] = " + expression + "; }", "f")) {}

  [[nodiscard]] long operator()(const auto& x, const auto& y) const {
    kernel_(stream_, range(1), out_, x, y);
    return out_.download()[0];
  }

 private:
  Stream stream_;
  Buffer<long> out_;
  Kernel kernel_;
};

TEST_CASE("closures that differ only in a name, a type or an annotation each run their own code") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator side(engine, device, "requires { x.a_long_name_on_the_side_of_l; } ? y : -y");
    const Evaluator size(engine, device, "1000 * (x / 2 < 0) + 100 * x + y");
    // 16 is also the word that stands for `place` in parameter space.
    constexpr long like_place = static_cast<long>(detail::head(detail::Token::place));
    for (int round = 0; round < 3; ++round) {
      CHECK(side(compared::Either{true}, 5) == 5);
      CHECK(side(compared::Either{true}, 6) == 6);
      CHECK(side(compared::Either{false}, 6) == -6);
      CHECK(size(-2, 0) == 800);
      CHECK(size(static_cast<unsigned>(-2), 0) == static_cast<unsigned>(-200));
      CHECK(size(place(Space::param, 1L), 2L) == 102);
      CHECK(size(like_place, place(Space::param, 2L)) == 100 * like_place + 2);
    }
  });
}

TEST_CASE("members that a rule names at run time can come and go, in any number") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator last(engine, device, "x.last + (requires { x.m70; } ? y : 0)");
    compared::Named named;
    for (const int count : {0, 61, 62, 63, 200, 62, 0}) {
      named.values.clear();
      for (int n = 0; n < count; ++n) named.values["m" + std::to_string(n)] = n;
      for (const long value : {1, 1, 2}) {
        named.values["last"] = value;
        CHECK(last(named, 100) == value + (count > 70 ? 100 : 0));
      }
    }
  });
}

TEST_CASE("a length can move between tables, and a rule runs once while it stays") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator sizes(engine, device, "1000 * x.values.size() + y.size() + x.values.back()");
    int runs = 0;
    for (const std::size_t length : {1U, 2U, 32U, 33U, 34U, 2U}) {
      compared::Counted counted{std::vector<long>(length), &runs};
      const std::vector<long> rest(35 - length);
      const auto expected = static_cast<long>(1000 * length + rest.size());
      CHECK(sizes(counted, rest) == expected);
      for (int warm_up = 0; warm_up < 4; ++warm_up) CHECK(sizes(counted, rest) == expected);
      runs = 0;
      counted.values.back() = 100'000;
      CHECK(sizes(counted, rest) == expected + 100'000);
      CHECK(runs == 1);
    }
  });
}

TEST_CASE("structures that take turns in any order are each flattened once, and a failed try leaves no mark") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator sum(engine, device, "x.first + kiln::get<0>(x.second).size() + y.values[0]");
    int runs = 0;
    const compared::Counted counted{{1000}, &runs};
    const auto launch = [&](char which, long n) {
      // The first member has another type in each, and a comparison stores it before it finds the mismatch.
      const std::tuple rest(std::vector<long>(which == 'A' ? 1 : 2));
      if (which == 'A') CHECK(sum(std::pair(static_cast<int>(n), rest), counted) == n + 1001);
      if (which == 'B') CHECK(sum(std::pair(static_cast<double>(n), rest), counted) == n + 1002);
      if (which == 'C') CHECK(sum(std::pair(static_cast<float>(n), rest), counted) == n + 1002);
    };
    for (const char which : std::string_view("ABC")) launch(which, 0);
    const std::string_view order = "AABAABABACCBBACAAAB";
    runs = 0;
    long n = 0;
    for (const char which : order) launch(which, ++n / 3);
    CHECK(std::cmp_equal(runs, order.size()));
  });
}

TEST_CASE("shared pointers can change which of them share an object") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator digits(engine, device, "100 * kiln::get<0>(x)[99] + 10 * kiln::get<1>(x)[99] + y[99]");
    const auto one = std::make_shared<std::vector<long>>(100, 1);
    const auto two = std::make_shared<std::vector<long>>(100, 2);
    for (int round = 0; round < 2; ++round) {
      CHECK(digits(std::pair(one, two), one) == 121);
      CHECK(digits(std::pair(one, two), one) == 121);
      CHECK(digits(std::pair(one, two), two) == 122);
      CHECK(digits(std::pair(two, two), one) == 221);
    }
    one->back() = 3;
    CHECK(digits(std::pair(two, two), one) == 223);
  });
}

TEST_CASE("a fault that follows a good launch is named by its path, and the next launch works") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator value(engine, device, "x.value + y");
    const compared::Link link{std::make_unique<long>(4)};
    CHECK(value(link, 1) == 5);
    CHECK_THROWS_WITH_AS((void)value(compared::Link{}, 2), doctest::Contains("argument 2 .value is a null pointer"),
                         Error);
    CHECK(value(link, 2) == 6);
  });
}

TEST_CASE("states that take turns in no fixed order each keep their values, beside one that always changes") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator ends(engine, device, "x.front().first + x.back().second + y");
    std::vector<std::vector<std::pair<long, long>>> states;
    states.reserve(6);
    for (long n = 0; n < 6; ++n) states.emplace_back(200, std::pair(n * 1000, n * 100'000));
    long step = 0;
    for (const char state : std::string_view("010101010120120120120011001101234501234501230123012301")) {
      const auto& closure = states[static_cast<std::size_t>(state - '0')];
      ++step;
      CHECK(ends(closure, step) == closure.front().first + closure.back().second + step);
      if (step % 7 == 0) ++states[1].back().second;
    }
  });
}

TEST_CASE("every launch of a random sequence sees its own buffers, values, lengths, tables and folds") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator sum(engine, device, "x.front().first[0] + x.back().second + y.first[300] + y.second");
    const Buffer<long> digits = device.upload(std::vector<long>{1, 2, 3, 4, 5, 6});
    for (const unsigned seed : {1U, 2U, 3U}) {
      std::mt19937 random(seed);
      // Each choice mostly stays as it was, so that a launch may differ from the last in any one thing.
      std::array<long, 5> choices{};
      constexpr std::array<unsigned, 5> counts{6, 4, 7, 3, 2};
      for (int step = 0; step < 1500; ++step) {
        for (std::size_t i = 0; i < choices.size(); ++i) {
          if (random() % 4 == 0) choices[i] = static_cast<long>(random() % counts[i]);
        }
        const auto [buffer, value, length, contents, folded] = choices;
        const std::vector fields(static_cast<std::size_t>(120 + length),
                                 std::pair(digits.subspan(static_cast<std::size_t>(buffer), 1), 10 * value));
        const std::vector<long> table(700, 100 * contents);
        const long thousands = 1000 * folded;
        const long result = sum(fields, std::pair(table, fold(thousands)));
        INFO("seed ", seed, ", step ", step);
        REQUIRE(result == buffer + 1 + 10 * value + table[0] + thousands);
      }
    }
  });
}

TEST_CASE("an address that is refused is refused each time, and the last good launch still works") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Evaluator first(engine, device, "x[0] + y");
    const Buffer<long> values = device.upload(std::vector<long>{7});
    for (long round = 0; round < 3; ++round) {
      CHECK(first(device_span(values.data(), 1), round) == 7 + round);
      for (int attempt = 0; attempt < 2; ++attempt) {
        CHECK_THROWS_WITH_AS((void)first(device_span(static_cast<long*>(nullptr), 1), round),
                             doctest::Contains("it is null"), Error);
      }
    }
  });
}

}  // namespace
}  // namespace kiln::test

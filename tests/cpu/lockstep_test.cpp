#include <random>

#include "engine/support/text.hpp"
#include "tests/cpu/harness.hpp"

namespace kiln::test {
namespace {

constexpr long width = 601;
constexpr long layers = 6;

/// The body sees `out(t)` and `in(t)`, this iteration's cells in layer t, and `n` layers.
[[nodiscard]] TestKernel with_body(std::string_view body, const char* option) {
  return {concat("using Word = unsigned long;\nvoid kernel(long i, long j, Word* a, const Word* b, long n) {\n",
                 "const auto out = [&](long t) -> Word& { return a[i + ", width, " * (j + 2 * t)]; };\n",
                 "const auto in = [&](long t) { return b[i + ", width, " * (j + 2 * t)]; };\n", body, "\n}"),
          2,
          {option}};
}

/// Compares with the same kernel unoptimised, for rows near the limits of a strip, and also with `in` aliasing `out`.
/// Returns the vectoriser's remarks.
std::string check_against_unoptimised(const std::string& body) {
  INFO(body);
  const Program optimised(with_body(body, "-Rpass=loop-vectorize"));
  const Program reference(with_body(body, "-O0"));
  std::vector<unsigned long> in(2 * width * layers);
  std::mt19937_64 random(1);
  for (unsigned long& value : in) value = random();
  for (const long length : {1L, 8L, 257L, width - 3}) {
    for (const long n : {0L, 1L, layers}) {
      for (const bool in_place : {false, true}) {
        const auto result_of = [&](const Program& program) {
          std::vector<unsigned long> out(in.rbegin(), in.rend());
          program(range(Interval{3, 3 + length}, 2), out.data(), in_place ? out.data() : in.data(), n);
          return out;
        };
        CHECK(result_of(optimised) == result_of(reference));
      }
    }
  }
  return optimised.compiled.log;
}

/// Statements over the variables x, y and z, with loops and branches that lanes take together or apart.
class RandomBody {
 public:
  explicit RandomBody(unsigned seed) : random_(seed) {}

  [[nodiscard]] std::string text() {
    return concat("Word x = in(0), y = i, z = 1; long t = 0;\n", statement(1), "for (long t = 0; t < n; ++t) {\n",
                  statement(2), statement(2), "}\n", statement(1), "out(0) += x ^ y ^ z;");
  }

 private:
  [[nodiscard]] const char* pick(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  [[nodiscard]] const char* variable() { return pick({"x", "y", "z"}); }
  [[nodiscard]] const char* condition() { return pick({"x % 3 == 0", "in(t) > y", "i > 100", "t == 2", "n > 1", "j"}); }

  [[nodiscard]] std::string statement(int depth) {
    switch (random_() % (depth > 0 ? 8 : 3)) {
      case 0: return concat(variable(), " = 3 * ", variable(), " + in(t);\n");
      case 1: return concat("out(t) ^= ", variable(), " + t;\n");
      case 2: return concat("{ const Word held = x; x = y; y = held + ", variable(), "; }\n");
      case 3: return concat("if (", condition(), " && ", condition(), ") {\n", statement(depth - 1), "}\n");
      case 4: return concat("if (", condition(), ") {\n", statement(depth - 1), "} else {\n", statement(0), "}\n");
      case 5: return concat("for (long t = 0; t < ", pick({"n", "i % 4"}), "; ++t) {\n", statement(depth - 1), "}\n");
      case 6: return concat("for (long t = 1; t < n; ++t) {\n", statement(0), "if (", condition(), ") break;\n}\n");
      default: return statement(depth - 1) + statement(depth - 1);
    }
  }

  std::mt19937 random_;
};

}  // namespace

KERNEL_TEST("a loop that every iteration takes equally often doesn't keep a row from being vectorised") {
  // Each loop carries a dependence, so the vectors can only lie along the row.
  for (const char* body : {"Word sum = i; for (long t = 0; t < n; ++t) out(t) = sum = 3 * sum + in(t);",
                           "const bool odd = in(0) % 2; Word x = 1;"
                           "for (long t = 0; t < n; ++t) { x = x * x + in(t); if (odd) ++x; out(t) = x; }"}) {
    CHECK_CONTAINS(check_against_unoptimised(body), "vectorized loop");
  }
}

KERNEL_TEST("iterations that need storage of their own, or each other, aren't interleaved") {
  check_against_unoptimised("Word own[6] = {}; for (long t = 0; t < n; ++t) out(t) = own[in(t) % 6] += in(t);");
  check_against_unoptimised(R"(
    thread_local Word own[6];
    for (long t = 0; t < n; ++t) own[(i + t) % n] = in(t);
    for (long t = 0; t < n; ++t) out(t) = own[t];)");
  check_against_unoptimised(R"(
    static int lock;
    for (long t = 0; t < n; ++t) {
      while (t == 0 && kiln::atomic_cas(lock, 0, 1) != 0) {}
      out(t) += in(t);
      if (t == n - 1) atomicExch(&lock, 0);
    })");
}

KERNEL_TEST("random kernels give the same results in lockstep") {
  for (unsigned seed = 0; seed < 12; ++seed) check_against_unoptimised(RandomBody(seed).text());
}

}  // namespace kiln::test

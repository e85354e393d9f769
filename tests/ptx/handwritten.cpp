#include <random>

#include "tests/ptx/verdict.hpp"

namespace {

using kiln::test::divergent_tables;

/// A kernel that runs `body` and then reads A at %r0. %r1 and %p1 depend on the thread; %r2 and %p2 don't.
std::string kernel(const std::string& body, const std::string& before = "") {
  return ".version 8.0\n.target sm_90\n.address_size 64\n.const .b8 A[64];\n.const .b8 B[64];\n" + before + R"(
.visible .entry k(.param .align 16 .b8 k_param_0[64]) .maxntid 128, 1, 1 {
  .reg .pred %p<4>; .reg .b32 %r<8>; .reg .b64 %rd<8>;
  mov.u32 %r0, 0; mov.u32 %r1, %tid.x; ld.param.u32 %r2, [k_param_0+4];
  setp.eq.u32 %p1, %r1, 0; setp.eq.u32 %p2, %r2, 0;
)" + body +
         R"(
  cvt.u64.u32 %rd0, %r0; mov.u64 %rd1, A; add.s64 %rd1, %rd1, %rd0; ld.const.u8 %r0, [%rd1+-1];
  ret;
})";
}

std::string verdict(const std::string& body, const std::string& before = "") {
  return divergent_tables(kernel(body, before));
}

/// `text` once for each number below `times`, which replaces each # in it.
std::string repeat(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) {
    for (const char c : text) c == '#' ? all += std::to_string(i) : all += c;
  }
  return all;
}

}  // namespace

TEST_CASE("a guarded assignment depends on its guard and on the old value") {
  CHECK(verdict("@%p1 mov.u32 %r0, 1;") == "A");
  CHECK(verdict("@!%p2 mov.u32 %r0, 1;") == "");
  CHECK(verdict("mov.u32 %r0, %r1; @%p2 mov.u32 %r0, 1;") == "A");
}

TEST_CASE("a register that is used again forgets its old value") {
  CHECK(verdict("add.u32 %r0, %r1, 1; add.u32 %r0, %r2, 1;") == "");
}

TEST_CASE("the carry flag is followed") {
  CHECK(verdict("add.cc.u32 %r3, %r1, -1; addc.u32 %r0, 0, 0;") == "A");
  CHECK(verdict("add.cc.u32 %r3, %r2, -1; addc.u32 %r0, 0, 0;") == "");
}

TEST_CASE("a name declared in a block hides the outer one") {
  CHECK(verdict("{ .reg .b32 %r<1>; mov.u32 %r0, %r1; }") == "");
  CHECK(verdict("{ .reg .b32 %r<1>; mov.u32 %r2, %r1; } mov.u32 %r0, %r2;") == "A");
}

TEST_CASE("a jump table is a branch") {
  const std::string targets = ", T; X: mov.u32 %r0, 1; Y:";
  CHECK(verdict("T: .branchtargets X, Y; brx.idx %r1" + targets) == "A");
  CHECK(verdict("T: .branchtargets X, Y; brx.idx %r2" + targets) == "");
}

TEST_CASE("threads that take different back edges of a loop may disagree") {
  const std::string rest = "L; add.u32 %r0, %r0, 1; bra L; OUT:";
  CHECK(verdict("L: @%p2 bra OUT; add.u32 %r0, %r0, 1; @%p1 bra " + rest) == "A");
  CHECK(verdict("L: @%p2 bra OUT; add.u32 %r0, %r0, 1; @%p2 bra " + rest) == "");
}

TEST_CASE("a divergent branch in an irreducible function is handled") {
  const std::string cycle = " bra Y; X: add.u32 %r0, %r0, 1; Y: add.u32 %r0, %r0, 2; @%p2 bra X;";
  CHECK(verdict("@%p1" + cycle) == "A");
  CHECK(verdict("@%p2" + cycle) == "");
}

TEST_CASE("members of a stack object are told apart, down to bytes") {
  const std::string filled = ".local .align 8 .b8 s[8]; st.local.v2.u32 [s], {%r2, %r1};";
  CHECK(verdict(filled + "ld.local.u32 %r0, [s];") == "");
  CHECK(verdict(filled + "ld.local.u8 %r0, [s+7];") == "A");
  CHECK(verdict(filled + "@%p1 st.local.u8 [s+1], 0; ld.local.u32 %r0, [s];") == "A");
}

TEST_CASE("what can't be resolved is divergent") {
  CHECK(verdict("novel.u32 %r0, %r2;") == "A");
  CHECK(verdict("mov.u32 %r0, %novel;") == "A");
  CHECK(verdict("novel.u32 %r3, [B];") == "B");
  CHECK(verdict("cvt.u64.u32 %rd2, %r1; ld.const.u8 %r3, [%rd2];") == "AB");
  CHECK(verdict("cvta.const.u64 %rd2, B; { .param .b64 x; st.param.b64 [x], %rd2; call f, (x); }",
                ".extern .func f(.param .b64 a);") == "B");
  CHECK(verdict("ld.global.u64 %rd2, [p]; cvt.u64.u32 %rd3, %r1; add.s64 %rd2, %rd2, %rd3; ld.u8 %r3, [%rd2];",
                ".global .u64 p = generic(B);") == "B");
  CHECK(verdict("bra NOWHERE;") == "ABP");
  CHECK(verdict(".reg .b32 %many<99999999999>;") == "ABP");
  CHECK(verdict(std::string(100'000, '{')) == "ABP");
  CHECK(divergent_tables(kernel(""), "other") == "ABP");
}

TEST_CASE("symbols may repeat or be missing") {
  const std::array<std::string, 4> symbols{"absent", "A", "B", "A"};
  CHECK(kiln::cuda::ptx::read_divergently(kernel("mov.u32 %r0, %r1;"), "k", symbols) ==
        std::vector{false, true, false, true});
}

TEST_CASE("truncated text is all divergent, and damaged text gets an answer") {
  const std::string whole = kernel(
      "L: { .param .b32 x; .param .b32 y; st.param.b32 [x], %r2; call.uni (y), f, (x); ld.param.b32 %r0, [y+0]; }"
      ".local .b8 s[8]; st.local.v2.u32 [s], {%r0, %r1}; selp.b32 %r0, %r0, 1, %p2; @%p2 bra L; /* end */",
      ".func (.param .b32 r) f(.param .b32 a) { .reg .b32 t; ld.param.b32 t, [a]; st.param.b32 [r], t; ret; }");
  REQUIRE(divergent_tables(whole) == "");
  for (std::size_t size = 0; size < whole.size(); ++size) REQUIRE(divergent_tables(whole.substr(0, size)) == "ABP");

  std::minstd_rand random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = whole;
    damaged.replace(random() % whole.size(), random() % 12, whole, random() % whole.size(), random() % 12);
    REQUIRE_NOTHROW(divergent_tables(damaged));
  }
}

// The analysis answers "ABP" when it runs out of steps, so these show that its work stays linear.
TEST_CASE("very long kernels are still resolved") {
  CHECK(verdict(repeat("@%p1 bra END; mov.u32 %r3, 0; L#: add.u32 %r3, %r3, 1; @%p1 bra L#;\n", 25'000) + "END:") ==
        "");
  CHECK(verdict(repeat("@%p1 bra S#; add.u32 %r0, %r0, 1; S#:\n", 30'000)) == "A");
}

TEST_CASE("a call tree of exponential size is still resolved") {
  std::string functions = ".func f0() { ret; }";
  for (int i = 1; i <= 40; ++i) {
    functions += ".func f" + std::to_string(i) + "() {" + repeat("call f" + std::to_string(i - 1) + ";", 2) + "ret; }";
  }
  CHECK(verdict("call f40;", functions) == "");
}

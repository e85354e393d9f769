#include <sstream>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

struct Grid {
  int nx = 40;
  double dx = 0.5;
};

}  // namespace
}  // namespace kiln::test

KILN_ADAPT(kiln::test::Grid, nx, dx);

namespace kiln::test {
namespace {

[[nodiscard]] std::string printed(const Plan& plan) {
  std::ostringstream text;
  text << plan;
  return text.str();
}

TEST_CASE("a plan prints as a table, and then its totals") {
  const Plan plan{
      .target = "sm_90",
      .param_bytes = 96,
      .constant_bytes = 8000,
      .global_bytes = 1'000'000,
      .local_bytes = 24,
      .shared_bytes = 1024,
      .registers = 32,
      .parts = {{"argument 1", 16, Space::param, "small"}, {"argument 2 .a", 8000, Space::constant, "asked for"}},
      .scratch = {{"argument 3 .work", 1024, Plan::Storage::shared, true}},
      .source = "",
      .folds = {{"argument 2 .n", "3"}}};
  CHECK(printed(plan) ==
        "member                  bytes  space     why\n"
        "argument 1                 16  param     small\n"
        "argument 2 .a           8,000  constant  asked for\n"
        "argument 3 .work        1,024  shared    scratch, for each block\n"
        "argument 2 .n               0  code      folded: 3\n"
        "on sm_90: 96 bytes of parameters, 8,000 constant, 1,000,000 global; 32 registers, 24 bytes of stack, 1,024 of "
        "shared memory\n");
}

TEST_CASE("a plan's columns line up under Greek names") {
  Plan plan;
  plan.folds = {{"argument 1 .Δθ", "2"}, {"argument 1 .n", "3"}};
  CHECK(
      printed(plan).starts_with("member                bytes  space     why\n"
                                "argument 1 .Δθ            0  code      folded: 2\n"
                                "argument 1 .n             0  code      folded: 3\n"));
}

TEST_CASE("a plan has a row for every member, and debugging changes none") {
  if (!has_nvrtc()) return;
  const auto plan_with = [](bool line_info, bool debug) {
    const Engine engine({.disk_cache = false, .debug = debug, .line_info = line_info});
    Record model;
    model.add("order", fold(3)).add("tide", std::optional<int>()).add("stencil", fold(std::array{1, 2}));
    model.add("same", std::vector<float>(1000))
        .add("each", std::vector<float>(1000))
        .add("any", dynamic(std::vector<char>(5)));
    model.add("grid", fold(Grid()));
    return printed(
        engine.kernel("void step(kiln::index i, float* out, const auto& m) { out[i] = m.same[7] + m.each[i]; }", "step")
            .plan("sm_90", range(9), static_cast<float*>(nullptr), model));
  };
  const std::string table = plan_with(false, false);
  CHECK(table.substr(0, table.find("on sm_90")) ==
        "member                         bytes  space     why\n"
        "argument 1                         8  param     small\n"
        "argument 2 .same               4,000  constant  too large to send with every launch\n"
        "argument 2 .each               4,000  global    threads index it differently\n"
        "argument 2 .any                    5  global    its length is a run-time value\n"
        "argument 2 .any                   16  param     the pointer to it\n"
        "argument 2 .order                  0  code      folded: 3\n"
        "argument 2 .tide                   0  code      folded: empty\n"
        "argument 2 .stencil                0  code      folded: a table of 2\n"
        "argument 2 .same.size()            0  code      folded: 1000\n"
        "argument 2 .each.size()            0  code      folded: 1000\n"
        "argument 2 .grid                   0  code      folded: {nx = 40, dx = 0.5}\n");
  CHECK(plan_with(true, false) == table);
  CHECK_CONTAINS(plan_with(true, true), table.substr(0, table.find("on sm_90")));
}

}  // namespace
}  // namespace kiln::test

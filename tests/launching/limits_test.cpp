#include "tests/launching/fixtures.hpp"

namespace kiln::test {
struct Relay {
  std::optional<std::reference_wrapper<const Relay>> next;
};
}  // namespace kiln::test
template <>
struct kiln::adapt<kiln::test::Relay> {
  static const auto& convert(const test::Relay& relay) { return relay.next; }
};

namespace kiln::test {
namespace {

TEST_CASE("a budget spent on what can't be demoted gets one warning") {
  int warnings = 0;
  on_each_device({.log =
                      [&](LogLevel level, std::string_view text) {
                        warnings += level == LogLevel::warning && text.find("budget of 2") != text.npos ? 1 : 0;
                      }},
                 [&](const Engine& engine, const Device& device) {
                   const auto out = device.zeros<double>(1);
                   const Kernel last =
                       engine.kernel("void f(kiln::index, auto out, const auto& t) { out[0] = t.back(); }", "f",
                                     {.variant_budget = 2});
                   for (std::size_t length = 1; length <= 5; ++length)
                     last(device.stream(), range(1), out, place(Space::constant, ramp(length)));
                   CHECK(out.download()[0] == 4);
                   CHECK(warnings == 1);
                 });
}

TEST_CASE("a chain of pointers with no object between is refused for its depth") {
  std::vector<Relay> relays(60'000);
  for (std::size_t i = 0; i + 1 < relays.size(); ++i) relays[i].next = std::cref(relays[i + 1]);
  const Kernel kernel = Engine().kernel("void f(kiln::index, const auto&) {}", "f");
  CHECK_CONTAINS(error_of([&] { return kernel.plan("cpu", range(1), relays[0]); }), "64 levels deep");
}

TEST_CASE("a header that macros name by its absolute path is never served stale") {
  if (!has_nvrtc()) return;
  const TempDir folder;
  const auto plan = [&] {
    return Engine({.cache_dir = folder.path() / "cache"})
        .kernel("#define S(x) #x\n#define X(x) S(x)\n#include X(ROOT/r.hpp)\nvoid f(kiln::index) {}", "f",
                {.defines = {{"ROOT", folder.path().string()}}})
        .plan("sm_90", range(1));
  };
  folder.write("r.hpp", "");
  CHECK(plan().target == "sm_90");
  folder.write("r.hpp", "#error edited since");
  CHECK_CONTAINS(error_of(plan), "edited since");
}

TEST_CASE("an arena pads a small struct only to its alignment") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(40);
    engine.kernel(R"(
      struct Pair { float a, b; };
      void f(kiln::index i, auto out) {
        auto one = kiln::local<float>(1);
        auto two = kiln::local<Pair>(1);
        one[0] = i;
        two[0] = {1, -1};
        out[i] = one[0] + two[0].a + two[0].b;
      })",
                  "f")(device.stream(), range(40).arena(12), out);
    CHECK(out.download() == ramp(40));
  });
}

}  // namespace
}  // namespace kiln::test

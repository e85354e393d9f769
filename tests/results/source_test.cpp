#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tests/results/model.hpp"
#include "tests/results/rig.hpp"

namespace sources {
namespace {

/// The errors that a kernel gets from the rig's device, and also from NVRTC if the device uses another compiler.
template <class... Args>
[[nodiscard]] std::vector<std::string> errors_of(const Rig& rig, const kiln::Kernel& kernel, const Args&... args) {
  std::vector errors{error_of([&] { kernel(rig.device.stream(), kiln::range(1), args...); })};
  if (!rig.on_gpu() && kiln::test::has_nvrtc()) {
    errors.push_back(error_of([&] { return kernel.plan("sm_90", kiln::range(1), args...); }));
  }
  return errors;
}

/// Clang writes "file:3:", and NVRTC "file(3)".
[[nodiscard]] bool names_line(const std::string& error, const std::string& file, int line) {
  return error.find(file + ":" + std::to_string(line) + ":") != std::string::npos ||
         error.find(file + "(" + std::to_string(line) + ")") != std::string::npos;
}

void check_shows_no_generated_code(const std::string& error) {
  for (const char* trace : {"__kiln", "kiln-generated", "reinterpret_cast"}) CHECK_LACKS(error, trace);
}

}  // namespace

TEST_CASE("a kernel's own names don't clash with those of generated code") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel(R"(
      struct Grid { int nx; };
      struct Params {}; struct Spill {}; struct Span {};
      constexpr int bank = 1, params = 2, spill = 3;
      void entry(kiln::index i, const auto& grid, const auto& table, const auto& out) {
        out[i] = Grid{grid.nx}.nx + table[0] + bank + params + spill;
      })",
                                                  "entry");
    const auto out = rig.device.zeros<int>(1);
    rig.launch(kernel, kiln::range(1), model::Grid{10, 0, 0}, std::vector<int>(5000, 100), out);
    CHECK(out.download()[0] == 116);
  });
}

TEST_CASE("a user's macros with short names don't affect generated code") {
  on_each_rig([](Rig& rig) {
    rig.options.defines = {"T=float", "N=3",       {"index", "7"}, "I",         "F=+",
                           "D=",      "size=oops", "data=oops",    "type=oops", "i=oops"};
    const kiln::Kernel kernel = rig.engine.kernel(R"(
      void f(long at, const auto& x, const auto& out) {
        T sum = N * index F I D;
        for (auto v : x.first) sum += v;
        kiln::if_present(x.second, [&](auto v) { sum += v; });
        out[at] = sum;
      })",
                                                  "f", rig.options);
    const auto out = rig.device.zeros<float>(1);
    rig.launch(kernel, kiln::range(1), std::pair(std::vector<int>(3000, 1), std::optional(0.5F)), out);
    CHECK(out.download()[0] == 3022.5F);
  });
}

TEST_CASE("each value of a macro is a kernel of its own") {
  on_each_rig([](Rig& rig) {
    for (const std::string value : {"1", "2", "1"}) {
      rig.options.defines = {{"VALUE", value}};
      CHECK(rig.run("put(VALUE);") == value);
    }
    CHECK(rig.compiles() == 2);
    rig.options.defines = {{"VALUE", "1\nint injected;"}};
    CHECK_CONTAINS(rig.refusal(""), "must end on its line");
  });
}

TEST_CASE("an entry may be in a namespace, or a template's instance") {
  on_each_rig([](Rig& rig) {
    const auto out = rig.device.zeros<int>(1);
    const std::string source = "namespace sea { template <int K> void step(kiln::index i, int* out) { out[i] = K; } }";
    rig.launch(rig.engine.kernel(source, "sea::step<-4>"), kiln::range(1), out);
    CHECK(out.download()[0] == -4);
    CHECK_CONTAINS(error_of([&] { return rig.engine.kernel(source, "step(); other"); }), "can't be an entry");
  });
}

TEST_CASE("a kernel file finds its headers, and an edited one is never stale") {
  on_each_rig([](Rig& rig) {
    const kiln::test::TempDir folder;
    const auto file = folder.write("my kernels/step.cu",
                                   "\xEF\xBB\xBF#include \"near.hpp\"\r\n#include <cmath>\r\n"
                                   "void step(kiln::index i, const auto& out) { out[i] = std::sqrt(near()); }");
    folder.write("my kernels/near.hpp", "#pragma once\n#include <lib/far.hpp>\ninline double near() { return far; }\n");
    const auto out = rig.device.zeros<double>(1);
    for (const int root : {3, 4}) {
      folder.write("include/lib/far.hpp", "constexpr double far = " + std::to_string(root * root) + ";\n");
      rig.launch(rig.engine.kernel_file(file, "step", {.include_dirs = {folder.path() / "include"}}), kiln::range(1),
                 out);
      CHECK(out.download()[0] == root);
    }
    CHECK_CONTAINS(error_of([&] { return rig.engine.kernel_file(folder.path() / "absent.cu", "step"); }), "absent.cu");
  });
}

TEST_CASE("a compile error shows the user's file, line and text, and no generated code") {
  on_each_rig([](Rig& rig) {
    const kiln::test::TempDir folder;
    const auto header = folder.write("help.hpp", "\nint help(const auto& grid) { return grid.nz; }\n");
    const auto file = folder.write("step.cu",
                                   "#include \"help.hpp\"\n\n"
                                   "void step(kiln::index, const auto& x) { help(x.grid); }\n"
                                   "void typo(kiln::index, const auto& x) { x.tabel[0]; }\n"
                                   "void misuse(kiln::index, const auto& x) { x.table.push_back(x.data.length()); }\n");
    const auto closure =
        kiln::Record().add("grid", model::Grid{}).add("table", std::vector{1, 2}).add("data", kiln::Buffer<float>());
    for (const std::string& error : errors_of(rig, rig.engine.kernel_file(file, "step"), closure)) {
      CAPTURE(error);
      CHECK(names_line(error, header.string(), 2));
      CHECK_CONTAINS(error, "kernel \"step\"");
      CHECK_CONTAINS(error, "return grid.nz;");
      CHECK_CONTAINS(error, "argument 1 .grid");
      check_shows_no_generated_code(error);
    }
    for (const auto& [entry, line] : {std::pair("typo", 4), std::pair("misuse", 5)}) {
      for (const std::string& error : errors_of(rig, rig.engine.kernel_file(file, entry), closure)) {
        CAPTURE(error);
        CHECK(names_line(error, file.string(), line));
        check_shows_no_generated_code(error);
      }
    }
  });
}

TEST_CASE("an entry that is missing or takes other arguments is explained") {
  on_each_rig([](Rig& rig) {
    for (const char* entry : {"f", "absent"}) {
      const kiln::Kernel kernel = rig.engine.kernel("void f(kiln::index i, kiln::index j, float* a, int b) {}", entry);
      for (const std::string& error : errors_of(rig, kernel, model::Grid{}, std::vector{1})) {
        CHECK_CONTAINS(error, std::string("calls ") + entry + " with 1 kiln::index value and then 2 arguments");
        check_shows_no_generated_code(error);
      }
    }
  });
}

TEST_CASE("a macro that has a member's name is pointed out") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel("void f(kiln::index, const auto&) {}", "f", {.defines = {"ny=3"}});
    for (const std::string& error : errors_of(rig, kernel, model::Grid{})) {
      CHECK_CONTAINS(error, "The macro ny also replaces");
      CHECK_LACKS(error, "The launch calls");
    }
  });
}

TEST_CASE("the error for a member in a constant expression suggests the spelling that works") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel =
        rig.engine.kernel("void f(kiln::index, const auto& x) { if constexpr (x.some.has_value()) {} }", "f");
    for (const std::string& error : errors_of(rig, kernel, kiln::Record().add("some", std::optional(1)))) {
      CHECK_CONTAINS(error, "kiln::type_of<decltype(");
    }
  });
}

TEST_CASE("a function that is defined nowhere is an ordinary error with its name") {
  on_each_rig([](Rig& rig) {
    const kiln::Kernel kernel = rig.engine.kernel("int nowhere(int);\nvoid f(kiln::index i) { nowhere(i); }", "f");
    for (const std::string& error : errors_of(rig, kernel)) CHECK_CONTAINS(error, "nowhere");
  });
}

TEST_CASE("a broken kernel launched in a loop compiles once, and gives the same error each time") {
  on_each_rig([](Rig& rig) {
    const std::string first = rig.refusal("put(nonsense);", 0);
    CHECK_CONTAINS(first, "nonsense");
    for (int i = 1; i < 20; ++i) CHECK(rig.refusal("put(nonsense);", i) == first);
    CHECK(rig.compiles() == 1);
  });
}

}  // namespace sources

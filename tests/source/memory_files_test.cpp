// Kernels whose files are in memory. tests/install has those that CMake embeds, and `kiln warm` for them.

#include <fstream>
#include <iterator>

#include "engine/source/header_set.hpp"
#include "tests/support/devices.hpp"

namespace kiln::test::in_memory {
namespace {

using Files = std::vector<MemoryFile>;

const std::string put_value = "void put(kiln::index i, const auto& out) { out[i] = VALUE; }\n";
const Files tree{{"kernels/put.cu", "#include \"near.hpp\"\n#include <grid/far.hpp>\n" + put_value},
                 {"kernels/near.hpp", "#pragma once\nconstexpr int near = 1;\n"},
                 {"include/grid/far.hpp", "#include \"../../kernels/./near.hpp\"\n#define VALUE (near + 20)\n"},
                 {"unused.hpp", std::string("not\0text", 8)}};

[[nodiscard]] int value_of(const Device& device, const Kernel& kernel) {
  const auto out = device.zeros<int>(1);
  kernel(device.stream(), range(1), out);
  return out.download()[0];
}

[[nodiscard]] Kernel tree_kernel(const Engine& engine, const Files& files) {
  return engine.kernel_file("kernels/put.cu", "put", {.include_dirs = {"include"}, .files = files});
}

/// Its rule needs a header that the kernel's source doesn't name.
struct Late {};

}  // namespace
}  // namespace kiln::test::in_memory

template <>
struct kiln::adapt<kiln::test::in_memory::Late> {
  static void fields(const test::in_memory::Late& /*late*/, auto& /*out*/) {}
  static constexpr std::string_view preamble = "#include \"late.hpp\"";
};

namespace kiln::test::in_memory {
namespace {

TEST_CASE("files in memory include each other as on disk, and an edit makes a new kernel") {
  on_each_device([](const Engine& engine, const Device& device) {
    CHECK(value_of(device, tree_kernel(engine, tree)) == 21);
    Files edited = tree;
    edited[1].bytes = "\xEF\xBB\xBF#pragma once\r\nconstexpr int near = 2;";
    CHECK(value_of(device, tree_kernel(engine, edited)) == 22);
    CHECK(value_of(device, engine.kernel("#include NAME\n" + put_value, "put",
                                         {.defines = {"NAME=<include/grid/far.hpp>"}, .files = tree})) == 21);
  });
}

TEST_CASE("the same tree on disk and in memory uses the same cache entries") {
  const TempDir folder;
  for (const MemoryFile& file : tree) folder.write(file.name, file.bytes);
  on_each_device([&](const Engine& engine, const Device& device) {
    const KernelOptions on_disk{.include_dirs = {folder.path() / "include"}};
    CHECK(value_of(device, engine.kernel_file(folder.path() / "kernels/put.cu", "put", on_disk)) == 21);
    CHECK(value_of(device, tree_kernel(engine, tree)) == 21);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("absolute paths stay on disk, and the working directory is never read") {
  const TempDir folder;
  folder.write("kernels/value.hpp", "#define VALUE 7\n");
  const Files files{{"kernels/put.cu", "#include \"value.hpp\"\n" + put_value}};
  on_each_device([&](const Engine& engine, const Device& device) {
    const std::filesystem::path before = std::filesystem::current_path();
    std::filesystem::current_path(folder.path());
    CHECK_CONTAINS(
        error_of([&] { return value_of(device, engine.kernel_file("kernels/put.cu", "put", {.files = files})); }),
        "value.hpp");
    std::filesystem::current_path(before);
    const KernelOptions both{.include_dirs = {folder.path() / "kernels"}, .files = files};
    CHECK(value_of(device, engine.kernel_file("kernels/put.cu", "put", both)) == 7);
  });
}

TEST_CASE("errors name the file in memory and its line") {
  Files broken = tree;
  broken[1].bytes += "int wrong = missing;\n";
  broken[0].bytes += "int worse = absent;\n";
  const Engine engine;
  const auto error_for = [&](const char* target) {
    return error_of([&] { return tree_kernel(engine, broken).plan(target, range(1), Buffer<int>()); });
  };
  if (has_cpu()) {
    CHECK_CONTAINS(error_for("cpu"), "\nkernels/near.hpp:3:");
    CHECK_CONTAINS(error_for("cpu"), "\nkernels/put.cu:4:");
  }
  if (has_nvrtc()) {
    CHECK_CONTAINS(error_for("sm_90"), "\nkernels/near.hpp(3)");
    CHECK_CONTAINS(error_for("sm_90"), "\nkernels/put.cu(4)");
  }
}

TEST_CASE("bad names, files and folders are refused") {
  const Engine engine;
  const auto refusal = [&](const char* file, const KernelOptions& options) {
    return error_of([&] { return engine.kernel_file(file, "put", options); });
  };
  for (const char* name : {"", ".", "a/", "a/..", "..", "/"})
    CHECK_CONTAINS(refusal("a.cu", {.files = {{name, ""}}}), "Give a path");
  CHECK_CONTAINS(refusal("a.cu", {.files = {{"a.cu", "1"}, {"./a.cu", "2"}}}), "are named \"a.cu\", and they differ");
  CHECK_CONTAINS(refusal("put.cu", {.files = tree}), R"("put.cu" isn't among the kernel's files: "include/grid/far)");
  CHECK_CONTAINS(refusal("unused.hpp", {.files = tree}), "\"unused.hpp\" has a NUL byte on line 1");
  CHECK_CONTAINS(refusal("kernels/put.cu", {.include_dirs = {"inc"}, .files = tree}), "\"inc\" holds none");
}

TEST_CASE("a record file holds the headers that a variant reads, including a preamble's") {
  on_each_device([](const Engine& /*engine*/, const Device& device) {
    const TempDir folder;
    const Engine engine({.record = folder.path() / "run.jsonl"});
    const auto out = device.zeros<int>(1);
    for (const int value : {4, 5}) {
      const Files files{{"late.hpp", "#define VALUE " + std::to_string(value)}, {"unused.hpp", ""}};
      engine.kernel("void put(kiln::index, auto out, auto) { out[0] = VALUE; }", "put", {.files = files})(
          device.stream(), range(1), out, Late{});
      CHECK(out.download()[0] == value);
    }
    std::ifstream file(folder.path() / "run.jsonl");
    const std::string record(std::istreambuf_iterator<char>(file), {});
    CHECK_CONTAINS(record, R"("files":[{"name":"late.hpp","bytes":"#define VALUE 5"}]})");
  });
}

TEST_CASE("an include that a macro computes may need any file in memory") {
  source::HeaderSet headers({"."}, {}, std::make_shared<const source::MemoryFiles>(tree));
  (void)headers.resolve("#include <kernels/near.hpp>\n");
  CHECK(headers.needed_from_memory()->size() == 1);
  (void)headers.resolve("#include NAME\n");
  CHECK(headers.needed_from_memory()->size() == tree.size());
}

}  // namespace
}  // namespace kiln::test::in_memory

// KILN_RECORD and KILN_DRY_RUN, and the samples that pin the stored formats.

#include "cache/store.hpp"
#include "engine/compile/manifest.hpp"
#include "tests/tool/sandbox.hpp"

namespace kiln::test {
namespace {

const Strings dry_record{"KILN_DRY_RUN=1", "KILN_RECORD=run.jsonl", no_nvrtc, no_llvm};

TEST_CASE("a variant is recorded once, whether compiled or found, and alike for any target") {
  if (!has_cpu()) return;
  const Sandbox sandbox;
  sandbox.host({"order=1"});
  CHECK_CONTAINS(sandbox.host({"order=1", "order=2", "order=1"}, {"KILN_RECORD=run.jsonl"}), "compiles=1 hits=1");
  const std::string record = sandbox.read("run.jsonl");
  CHECK(count_of(record, "\n") == 2);
  sandbox.host({"order=1", "order=2", has_nvrtc() ? "target=sm_90" : "target=cpu"}, {"KILN_RECORD=run.jsonl"});
  CHECK(sandbox.read("run.jsonl") == record);
}

TEST_CASE("a record file that an editor saved, or that a killed run cut short, is continued on a new line") {
  const Sandbox sandbox;
  sandbox.host({"order=1"}, dry_record);
  std::string line = sandbox.read("run.jsonl");
  line.pop_back();
  const std::string saved = "\xEF\xBB\xBF" + line + "\r\n" + line.substr(0, 40);
  sandbox.write("run.jsonl", saved);
  sandbox.host({"order=1"}, dry_record);
  CHECK(sandbox.read("run.jsonl") == saved);
  sandbox.host({"order=2"}, dry_record);
  CHECK(sandbox.read("run.jsonl").starts_with(saved + "\n{\"kiln_record\":1,"));
}

TEST_CASE("if the record file can't be written, a real run warns once and a dry run fails") {
  const Sandbox sandbox;
  const std::string nowhere = "KILN_RECORD=no/such/folder/run.jsonl";
  const std::string dry = sandbox.host({}, {nowhere, "KILN_DRY_RUN=1"});
  CHECK_CONTAINS(dry, "Set KILN_RECORD to a file that can be written\n[failed]");
  if (!has_cpu()) return;
  const std::string real = sandbox.host({"order=1", "order=2"}, {nowhere});
  CHECK_CONTAINS(real, "result=22 compiles=2");
  CHECK(count_of(real, "warning: can't record") == 1);
}

TEST_CASE("a dry run of 100 GB needs no memory, no compiler and no cache") {
  const Sandbox sandbox;
  const std::string output = sandbox.host({"gigabytes=100"}, dry_record);
  CHECK_CONTAINS(output, "result=0 compiles=0 hits=0 nvrtc=0 megabytes=");
  CHECK(std::stoi(output.substr(output.rfind('=') + 1)) < 1000);
  CHECK(count_of(sandbox.read("run.jsonl"), "\n") == 1);
  CHECK_FALSE(std::filesystem::exists(sandbox.path() / "cache"));
}

TEST_CASE("a dry run's buffers can be touched, and all that is read back is zero") {
  const ScopedEnv dry("KILN_DRY_RUN", "1");
  const TempDir folder;
  const Engine engine({.record = folder.path() / "run.jsonl"});
  std::vector devices{engine.device("cpu")};
  if (has_nvrtc()) devices.push_back(engine.device("cuda:0"));
  for (const Device& device : devices) {
    const auto pinned = device.pinned<int>(3);
    pinned.data()[2] = 7;
    const auto buffer = device.upload(std::vector{1, 2, 3});
    const Stream stream = device.new_stream();
    stream.copy(buffer, pinned);
    const Kernel kernel = engine.kernel("this is never compiled", "f");
    kernel(stream, range(3), buffer, std::vector<double>(2000), std::vector<double>(20'000));
    kernel.bind(stream, range(3), buffer)();
    std::vector copied{1, 2, 3};
    stream.copy(copied, buffer);
    CHECK(copied == std::vector{0, 0, 0});
    CHECK(buffer.download() == std::vector{0, 0, 0});
    CHECK_CONTAINS(error_of([&] { kernel(stream, range(1), place(Space::param, std::vector<double>(5000))); }),
                   "40,000");
  }
  CHECK(devices.back().name() == (has_nvrtc() ? "cuda:0" : "cpu"));
  CHECK(count_of(contents_of(folder.path() / "run.jsonl"), "\n") == 3);
}

TEST_CASE("a dry run gives a plan with no compiler, and records its variant") {
  if (!has_nvrtc()) return;
  const ScopedEnv dry("KILN_DRY_RUN", "1");
  const TempDir folder;
  const Engine engine({.record = folder.path() / "run.jsonl"});
  const Plan plan = engine.kernel("this is never compiled", "f").plan("sm_80", range(3), std::vector<double>(2000));
  CHECK(plan.target == "sm_80");
  CHECK(plan.constant_bytes == 16'000);
  CHECK_CONTAINS(plan.source, "__global__");
  CHECK(engine.stats().compiles == 0);
  CHECK(count_of(contents_of(folder.path() / "run.jsonl"), "\n") == 1);
}

TEST_CASE("a dry run's record file stays bounded when a fold never stops changing") {
  const Sandbox sandbox;
  sandbox.host(series("order", 1, 500, {"budget=4"}), dry_record);
  CHECK(count_of(sandbox.read("run.jsonl"), "\n") == 8);
}

TEST_CASE("a record file is written as the stored sample was") {
  const Sandbox sandbox;
  sandbox.host(series("length", 1, 5, {"define=NOTE=\"\xC3\xA9\xF0\x9F\x8C\x8A\"", "define=RAW=\"\xE9\""}), dry_record);
  CHECK(sandbox.read("run.jsonl") == contents_of(samples / "record-1.jsonl"));
}

TEST_CASE("the stored sample cache entry is read, written back unchanged, and found under the same key") {
  const cache::Key key{*cache::Digest::from_hex("011967033f406d602472ac0f077bb6e4"),
                       *cache::Digest::from_hex("8ad83620d002d01c4c7274e9474b3ce0")};
  const std::optional<std::string> blob = cache::Store({.read_only_tiers = {samples / "cache-1"}}).peek(key);
  REQUIRE(blob.has_value());
  const compile::Manifest manifest = compile::decode_manifest(blob.value_or(""));
  CHECK(manifest.target == "sm_90");
  CHECK(manifest.headers.size() == 2);
  CHECK(compile::encode(manifest) == blob);
  CHECK(compile::encode(compile::decode_artifact(manifest.results.at(0))) == manifest.results.at(0).artifact);
  const auto [text, spec] = codegen::decode_request(manifest.request);
  CHECK(text.entry == "step");

  const Sandbox sandbox;
  const Strings tree = sandbox.write_tree("sm_90");
  const auto folder = sandbox.path() / "tree";
  const source::KernelSource source(text, {folder, folder / "first", folder / "second"}, {});
  const codegen::CompileRequest request(source, spec);
  CHECK(compile::key_of(request, compile::Manifest::of(request, "sm_90")) == key);
  if (!has_nvrtc()) return;
  CHECK_CONTAINS(sandbox.host(tree, {no_nvrtc, "KILN_CACHE_TIERS=" + (samples / "cache-1").string()}),
                 "has_code=1 compiles=0 hits=1");
}

}  // namespace
}  // namespace kiln::test

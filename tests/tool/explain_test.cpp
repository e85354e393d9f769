// kiln explain, run as users run it.

#include "engine/support/text.hpp"
#include "tests/tool/command_sandbox.hpp"

namespace kiln::test {
namespace {

TEST_CASE("a record file and a cache entry are explained as the launch's own plan prints") {
  on_each_target([](const std::string& target) {
    const CommandSandbox sandbox;
    const Engine engine({.cache_dir = sandbox.path() / "cache", .record = sandbox.path() / "run.jsonl"});
    const Plan plan =
        engine
            .kernel("void step(kiln::index i, float* out, const auto& table, auto&&...) { out[i] = table[i]; }", "step")
            .plan(target, range(9), static_cast<float*>(nullptr), std::vector<float>(1000), fold(3),
                  scratch<int>(fold(100)));
    std::ostringstream printed;
    printed << plan;
    const std::string all = printed.str();
    const std::string rows = all.substr(0, all.find("\non "));
    const std::string totals = all.substr(all.rfind(": "));

    const std::filesystem::path entry = "cache" / sandbox.entries().at(0);
    const std::string key = sandbox.kiln({"cache", "ls"}).substr(0, 12);
    sandbox.write("renamed", sandbox.read(entry));
    for (const std::string& subject : Strings{"run.jsonl", entry, "renamed", key, "step"}) {
      CAPTURE(subject);
      // The CPU's target is known only to its plug-in.
      const Strings no_compiler{no_nvrtc, subject == "run.jsonl" ? "KILN_LOG" : no_llvm};
      const std::string output = sandbox.kiln({"explain", subject, "--arch", target, "--source"}, no_compiler);
      CHECK(output.starts_with(
          concat(subject == "run.jsonl" ? "run.jsonl, line 1" : "entry " + key, ": kernel \"step\"\n")));
      CHECK_CONTAINS(output, rows);
      CHECK_CONTAINS(output, totals);
      CHECK(output.ends_with(plan.source + "[ok]"));
    }
    const std::string json = sandbox.kiln({"explain", "step", "--json"});
    CHECK_CONTAINS(json, R"({"path":"argument 3","space":"code","reason":"folded: 3","bytes":0})");
    CHECK_CONTAINS(json, concat("\"registers\":", plan.registers, ','));
  });
}

TEST_CASE("a line and a target are picked from a record file, and what a launch decides is marked") {
  if (!has_nvrtc()) return;
  const CommandSandbox sandbox;
  sandbox.record_dry(series("order", 1, 2));
  sandbox.record_dry({"dynamic=1"});
  CHECK(count_of(sandbox.kiln({"explain", "run.jsonl", "--arch", "sm_80"}), "\non sm_80: ") == 3);
  const std::string second = sandbox.kiln({"explain", "run.jsonl", "--line", "2", "--arch", "sm_90", "--ptx"});
  CHECK(count_of(second, "folded: 2\n") == 2);
  CHECK(count_of(second, "\n.target sm_90\n") == 1);
  const std::string third = sandbox.kiln({"explain", "run.jsonl", "--line", "3", "--arch", "sm_80"});
  CHECK_CONTAINS(third, "varies  global    its length is a run-time value");
  CHECK_CONTAINS(third, "0 global and what varies;");
  CHECK(count_of(sandbox.kiln({"explain", "step"}), "\non sm_") == 4);
  CHECK(count_of(sandbox.kiln({"explain", "step", "--arch", "sm_90"}), "\non sm_") == 1);
}

TEST_CASE("a cache entry's PTX is made again only from what it was built from") {
  if (!has_nvrtc()) return;
  const CommandSandbox sandbox;
  sandbox.host(sandbox.write_tree("sm_90"));
  const Strings explain{"explain", "step", "--ptx"};
  CHECK_CONTAINS(sandbox.kiln(explain), ".entry __kiln_entry_step");
  const std::string no_compiler = sandbox.kiln(explain, {no_nvrtc});
  CHECK_CONTAINS(no_compiler, "\non sm_90: ");
  CHECK_CONTAINS(no_compiler, "error: the PTX isn't stored, and can't be made again: compiling for sm_90 needs NVRTC");
  CHECK(no_compiler.ends_with("[failed]"));

  sandbox.write_tree("sm_90", "moved");
  sandbox.write("tree/second/inner.hpp", "#define VALUE 2\n");
  CHECK_CONTAINS(sandbox.kiln(explain), "its headers have changed or moved since it was built\n[failed]");
  CHECK_CONTAINS(
      sandbox.kiln({"explain", "step", "--ptx", "--map-include", (sandbox.path() / "tree").string() + "=moved"}),
      "[ok]");
}

TEST_CASE("a cache entry whose headers were embedded says where its PTX can be had") {
  if (!has_nvrtc()) return;
  const CommandSandbox sandbox;
  const Engine engine({.cache_dir = sandbox.path() / "cache", .record = sandbox.path() / "run.jsonl"});
  const MemoryFile header{"value.hpp", "#define VALUE 1\n"};
  (void)engine
      .kernel("#include <value.hpp>\nvoid step(kiln::index i, int* out) { out[i] = VALUE; }", "step",
              {.files = {header}})
      .plan("sm_90", range(9), static_cast<int*>(nullptr));
  const Strings explain{"explain", "step", "--ptx"};
  CHECK_CONTAINS(sandbox.kiln(explain), "note: its headers were embedded");
  CHECK_CONTAINS(sandbox.kiln({"explain", "run.jsonl", "--arch", "sm_90", "--ptx"}), ".entry __kiln_entry_step");
  sandbox.write(header.name, header.bytes);
  const std::string beside = sandbox.kiln(explain);
  CHECK_CONTAINS(beside, ".entry __kiln_entry_step");
  CHECK(count_of(beside, "note: ") == 0);
}

TEST_CASE("a kernel is found by the names that `cache ls` lists, also beside a program of its name") {
  if (!has_cpu()) return;
  const CommandSandbox sandbox;
  sandbox.host({}, {"KILN_RECORD=run.jsonl"});
  const std::string listed = sandbox.kiln({"cache", "ls"});
  const std::size_t target = listed.find("cpu");
  const std::string cpu = listed.substr(target, listed.find('\n') - target);
  CHECK(sandbox.kiln({"explain", "step", "--arch", cpu}).starts_with("entry "));

  std::filesystem::copy_file(KILN_TEST_HOST, sandbox.path() / "step");
  CHECK(sandbox.kiln({"explain", "step"}).starts_with("entry "));
  sandbox.write("step", sandbox.read("run.jsonl"));
  CHECK(sandbox.kiln({"explain", "step", "--arch", "cpu"}).starts_with("step, line 1: "));
}

TEST_CASE("the stored samples are explained with no compiler") {
  const CommandSandbox sandbox;
  const std::string output = sandbox.kiln({"explain", "step", "--cache-dir", samples / "cache-1"}, {no_nvrtc, no_llvm});
  CHECK_CONTAINS(output, "entry 8ad83620d002: kernel \"step\"\ncompiled by nvrtc-");
  CHECK_CONTAINS(output, "folded: 3\n");
  CHECK(output.ends_with("shared memory\n[ok]"));
}

TEST_CASE("what can't be explained gets an error that says why") {
  if (!has_cpu()) return;
  const CommandSandbox sandbox;
  sandbox.host({}, {"KILN_RECORD=run.jsonl"});
  const std::string entry = sandbox.read("cache" / sandbox.entries().at(0));
  sandbox.write("cut", entry.substr(0, entry.size() - 1));
  sandbox.write("empty.entry", "");
  sandbox.write("empty", "");
  sandbox.write("notes", "some\nwords\n");
  sandbox.write("mixed", sandbox.read("run.jsonl") + "{\n");
  sandbox.record_dry({"file=notes"});
  for (auto [arguments, error] : std::vector<std::pair<Strings, std::string>>{
           {{"stp"}, R"("stp" is no file, and no kernel or key of the cache in "cache")"},
           {{"cache"}, R"("cache" is no file)"},
           {{"cut"}, R"("cut" is damaged: it has the wrong length)"},
           {{"empty.entry"}, "it doesn't start as an entry does"},
           {{"empty"}, R"("empty" lists no variant)"},
           {{"notes"}, "notes, line 1: it isn't JSON"},
           {{"mixed", "--arch", "cpu"}, "shared memory\n\nmixed, line 2\nerror: it is cut short"},
           {{"run.jsonl", "--line", "9"}, "lists no variant on line 9"},
           {{"run.jsonl", "--line", "0"}, "--line"},
           {{"run.jsonl", "--line", "2", "--arch", "cpu"}, "error: it doesn't compile:\nnotes:1:"},
           {{"run.jsonl", "--arch", "gpu"}, R"("gpu" is no target)"},
           {{"step", "--line", "1"}, "--line picks a line of a record"},
           {{"step", "--arch", "sm_90"}, R"("step" has no entry for "sm_90")"},
           {{"step", "--ptx"}, "code for a CPU has no PTX"}}) {
    arguments.insert(arguments.begin(), "explain");
    const std::string output = sandbox.kiln(arguments);
    CHECK_CONTAINS(output, error);
    CHECK(output.ends_with("[failed]"));
  }
}

}  // namespace
}  // namespace kiln::test

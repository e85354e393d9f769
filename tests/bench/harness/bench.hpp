#pragma once

#include <kiln/kiln.hpp>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/harness/measure.hpp"
#include "tests/bench/harness/table.hpp"

namespace kiln::bench {

/// Thrown by a benchmark that can't run on this machine, with the reason.
class Skipped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Fails the benchmark unless `holds`. Every benchmark checks that both sides gave the same results.
void require(bool holds, const std::string& what);

/// What a benchmark gets from the harness, and where its figures go.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// An engine with a cache of this run's own. Engines given the same `cache` name share one folder.
  [[nodiscard]] Engine engine(std::string_view cache = "shared", EngineOptions options = {}) const;
  /// Returns the device "cuda" or "cpu", with its compiler loaded. Throws Skipped if it can't run a kernel.
  [[nodiscard]] Device device(const Engine& engine, std::string_view name);
  /// Returns `source` with a unique comment added, so that it misses in every cache.
  [[nodiscard]] std::string never_compiled(std::string_view source);

  void add(Row row) { rows_.push_back(std::move(row)); }
  /// A line to print under the table.
  void note(std::string line);

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::filesystem::path folder_;
  std::vector<Row> rows_;
  std::vector<std::string> notes_;
  int sources_ = 0;
};

struct Benchmark {
  std::string_view name;
  std::string_view summary;
  void (*run)(Session&);
  /// Prints figures for a range of settings, to choose defaults from. Run by --sweep in place of `run`.
  void (*sweep)(Session&) = nullptr;
};

/// At namespace scope, adds a benchmark to the program: `const Registration entry({"name", "summary", run});`
struct Registration {
  explicit Registration(const Benchmark& benchmark) noexcept;
};

/// In order of name.
[[nodiscard]] std::vector<Benchmark> registered();

}  // namespace kiln::bench

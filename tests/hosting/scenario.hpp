#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/devices.hpp"

// A scenario tests a host process from its start to its exit. It runs in a new process: this program, started again on
// the same test case. It passes if that process exits in time with status 0, and has printed only what it should.
namespace kiln::test {

using Scenario = std::function<void(const std::string& variation)>;

/// Runs the scenario once for each variation, and returns all that was printed. Call it only once in a test case.
std::string output_of(const std::vector<std::string>& variations, const Scenario& scenario);
/// Does the same, and checks that they print nothing.
void run_silently(const std::vector<std::string>& variations, const Scenario& scenario);

/// Returns those of "cpu" and "cuda" that are present, each with each suffix. It is empty in a scenario's own process.
[[nodiscard]] std::vector<std::string> devices(const std::vector<std::string>& suffixes = {""});
/// The same for "cpu" and "sm_90", which need only a compiler.
[[nodiscard]] std::vector<std::string> targets(const std::vector<std::string>& suffixes = {""});
/// Returns "cpu" for "cpu from a thread".
[[nodiscard]] std::string first_word(const std::string& variation);

/// Runs `body` in a forked child that then calls exit(0), and fails the scenario if that doesn't end well.
void in_fork(const std::function<void()>& body);

/// Checks for scenarios. Unlike doctest's, they work in destructors at exit and in forked children.
void expect(bool holds, std::string_view what, int line);
void expect_part(const std::string& text, std::string_view part, int line);

/// Fails the scenario if that takes a minute.
void wait_until(const std::function<bool()>& condition);

}  // namespace kiln::test

#define EXPECT(...) ::kiln::test::expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_ERROR(action, part) \
  ::kiln::test::expect_part(::kiln::test::error_of([&] { return action; }), part, __LINE__)

#pragma once

#include <doctest/doctest.h>

#include <concepts>
#include <exception>
#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

namespace kiln::test {

/// A new temporary folder, which is removed with its contents at the end of the scope.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file below the folder, making folders as needed, and returns its path.
  std::filesystem::path write(const std::filesystem::path& relative, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable, or unsets it, until the end of the scope.
class ScopedEnv {
 public:
  ScopedEnv(std::string name, const std::optional<std::string>& value);
  ScopedEnv(const ScopedEnv&) = delete;
  ScopedEnv& operator=(const ScopedEnv&) = delete;
  ~ScopedEnv();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

/// The message of what `action` throws, or "(nothing was thrown)".
[[nodiscard]] std::string error_of(std::invocable auto&& action) {
  try {
    (void)action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

void check_contains(std::string_view text, std::string_view part, bool wanted, const char* file, int line);

}  // namespace kiln::test

#define CHECK_CONTAINS(text, part) ::kiln::test::check_contains(text, part, true, __FILE__, __LINE__)
#define CHECK_LACKS(text, part) ::kiln::test::check_contains(text, part, false, __FILE__, __LINE__)

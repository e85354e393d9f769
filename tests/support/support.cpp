#include "tests/support/support.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

namespace kiln::test {
namespace {

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  if (value) {
    ::setenv(name.c_str(), value->c_str(), 1);
  } else {
    ::unsetenv(name.c_str());
  }
}

}  // namespace

TempDir::TempDir() {
  std::string pattern = (std::filesystem::temp_directory_path() / "kiln-test-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::filesystem::path& relative, std::string_view bytes) const {
  std::filesystem::path file = path_ / relative;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

ScopedEnv::ScopedEnv(std::string name, const std::optional<std::string>& value) : name_(std::move(name)) {
  if (const char* previous = std::getenv(name_.c_str())) previous_ = previous;
  set_variable(name_, value);
}

ScopedEnv::~ScopedEnv() { set_variable(name_, previous_); }

void check_contains(std::string_view text, std::string_view part, bool wanted, const char* file, int line) {
  const bool as_wanted = (text.find(part) != std::string_view::npos) == wanted;
  CHECK_MESSAGE(as_wanted, (std::string(file) + ":" + std::to_string(line) + (wanted ? ": no \"" : ": a \"") +
                            std::string(part) + "\" in:\n" + std::string(text)));
}

}  // namespace kiln::test

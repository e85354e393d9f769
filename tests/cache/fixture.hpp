#pragma once

#include <algorithm>
#include <fstream>
#include <iterator>
#include <mutex>
#include <vector>

#include "cache/entry.hpp"
#include "cache/store.hpp"
#include "tests/cache/faults.hpp"
#include "tests/support/support.hpp"

namespace kiln::test {

namespace fs = std::filesystem;

inline cache::Key key(int number, int group = 0) {
  return {cache::Digest::of("group " + std::to_string(group)), cache::Digest::of(std::to_string(number))};
}

/// For `Store::lock`, which then waits for the lock whatever is stored.
inline bool reject_all(std::string_view /*blob*/) { return false; }

/// Returns a blob whose contents and size depend on the number.
inline std::string blob(int number) {
  return std::to_string(number) + std::string(static_cast<std::size_t>(number * 37 % 900), '\0');
}

inline std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A cache entry of version 2. Only its prefix, which all versions have in common, can be understood.
inline const std::string newer_entry("\x89kiln\r\n\x1a\x02\0\0\0\xfd\xff\xff\xff and so on", 26);

/// A cache directory that doesn't exist yet, and what its stores log.
struct CacheFixture {
  TempDir temp;
  std::mutex log_mutex;
  std::vector<std::string> warnings;
  std::string log;
  cache::Settings settings{.directory = temp.path() / "cache", .log = [this](auto severity, std::string_view text) {
                             const std::lock_guard guard(log_mutex);
                             log.append(text) += '\n';
                             if (severity == cache::Severity::warning) warnings.emplace_back(text);
                           }};

  [[nodiscard]] fs::path path_of(const cache::Key& entry) const {
    return settings.directory / (entry.group.hex() + ".group") / (entry.id.hex() + ".entry");
  }

  void plant(const cache::Key& entry, std::string_view bytes) const { temp.write(path_of(entry), bytes); }

  struct Files {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
  };

  /// Counts the files with this extension, without using the cache's own code.
  [[nodiscard]] Files files(std::string_view extension) const {
    Files found;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(settings.directory)) {
      if (file.path().extension() == extension) found = {found.count + 1, found.bytes + file.file_size()};
    }
    return found;
  }

  [[nodiscard]] std::uint64_t leftovers() const { return files(".lock").count + files(".draft").count; }

  void check_one_warning(std::string_view part) const {
    REQUIRE_MESSAGE(warnings.size() == 1, log);
    CHECK_CONTAINS(warnings[0], part);
  }
};

}  // namespace kiln::test

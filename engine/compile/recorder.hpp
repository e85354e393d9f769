#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "cache/digest.hpp"
#include "engine/compile/record.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::compile {

/// Appends each variant once to a record that any number of threads and processes share.
class Recorder {
 public:
  /// Touches no file. With an empty path it is off.
  explicit Recorder(const std::filesystem::path& path);

  [[nodiscard]] bool is_on() const { return !path_.empty(); }
  /// Throws Error if the line can't be written, and leaves the file as it was.
  void add(const RecordedVariant& variant);

 private:
  /// Reads the lines that are new since the last call, and returns the file's size.
  std::uint64_t catch_up(int descriptor);
  void append(const std::string& line);

  std::filesystem::path path_;
  Mutex mutex_;
  std::set<cache::Digest> lines_;
  std::uint64_t inode_ = 0;
  std::uint64_t read_bytes_ = 0;  ///< Up to the end of a line.
};

}  // namespace kiln::compile

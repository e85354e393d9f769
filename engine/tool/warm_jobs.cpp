#include "engine/tool/warm_jobs.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>

#include "engine/build/demotion_trials.hpp"
#include "engine/tool/record_reader.hpp"

namespace kiln::tool {
namespace {

namespace fs = std::filesystem;

/// Folders that have moved since the record was made.
class FolderMap {
 public:
  explicit FolderMap(const std::vector<std::string>& moves) {
    for (const std::string& move : moves) {
      const std::size_t split = move.find('=');
      if (split == std::string::npos || !move.starts_with('/') || split + 1 == move.size()) {
        throw Error(concat("--map-include ", in_quotes(move),
                           ": write OLD=NEW, where OLD is an absolute folder as the record has it"));
      }
      moves_[tidy(move.substr(0, split))] = fs::absolute(move.substr(split + 1));
    }
  }

  /// By the longest OLD that the path lies in.
  [[nodiscard]] fs::path apply(const fs::path& recorded) const {
    const fs::path path = tidy(recorded);
    for (fs::path old = path; !old.empty(); old = old.has_relative_path() ? old.parent_path() : fs::path()) {
      if (const auto move = moves_.find(old); move != moves_.end())
        return old == path ? move->second : move->second / path.lexically_relative(old);
    }
    return recorded;
  }

 private:
  [[nodiscard]] static fs::path tidy(const fs::path& path) { return (path / "").lexically_normal().parent_path(); }

  std::map<fs::path, fs::path> moves_;
};

class JobCollector {
 public:
  explicit JobCollector(const WarmOptions& options)
      : folders_(options.moved_folders), param_limit_(options.param_limit) {}

  void read(const std::string& record) {
    std::filebuf file;
    std::error_code ignored;
    if (fs::is_directory(record, ignored)) throw Error(concat(in_quotes(record), " is a folder: name a record file"));
    if (record != "-" && file.open(record, std::ios::in | std::ios::binary) == nullptr) {
      throw Error(concat("can't read ", in_quotes(record), ": ", std::strerror(errno),
                         ". A run with KILN_RECORD set to a file's name writes a record"));
    }
    read_record(
        record == "-" ? *std::cin.rdbuf() : file,
        {.variant = [&](std::size_t line, build::RecordedVariant found) { add({record, line}, std::move(found)); },
         .bad_line = [&](std::size_t line,
                         const std::string& why) { found_.bad_lines.push_back({{record, line}, "", "", why}); }});
  }

  [[nodiscard]] WarmJobs take() { return std::move(found_); }

 private:
  void add(RecordPlace place, build::RecordedVariant recorded) {
    for (fs::path& folder : recorded.include_dirs) folder = folders_.apply(folder);
    if (!recorded.file.empty()) recorded.file = folders_.apply(recorded.file);
    std::size_t& limit = recorded.spec.param_limit;
    if (param_limit_ != 0) limit = limit == 0 ? param_limit_ : std::min(limit, param_limit_);

    build::RecordedVariant variant{
        recorded.text, {}, recorded.include_dirs, build::demoted(recorded.spec, recorded.untried),
        false,         {}, recorded.files};
    const auto [known, is_new] =
        positions_.try_emplace(cache::Digest::of(build::record_line(variant)), found_.jobs.size());
    variant.file = recorded.file;
    if (is_new) found_.jobs.push_back({std::move(place), std::move(variant), {}});
    WarmJob& job = found_.jobs[known->second];
    // If the host ever asked for this very variant, it has to compile.
    const bool demotion = recorded.demotion || !recorded.untried.empty();
    job.variant.demotion = demotion && (is_new || job.variant.demotion);
    if (!recorded.untried.empty()) job.undemoted.push_back(std::move(recorded));
  }

  FolderMap folders_;
  std::size_t param_limit_;
  std::map<cache::Digest, std::size_t> positions_;
  WarmJobs found_;
};

}  // namespace

WarmJobs read_jobs(const WarmOptions& options) {
  JobCollector collector(options);
  for (const std::string& record : options.records) collector.read(record);
  return collector.take();
}

}  // namespace kiln::tool

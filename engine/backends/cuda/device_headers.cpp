#include "engine/backends/cuda/device_headers.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "engine/backends/cuda/toolkit_headers.hpp"
#include "engine/source/directives.hpp"
#include "engine/source/identifiers.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

constexpr std::string_view prelude_text =
#include "embedded/cuda_prelude.hpp.inc"
    ;
constexpr std::string_view templates =
#include "embedded/c_headers.in.inc"
#include "embedded/cxx_headers.in.inc"
#include "embedded/host_headers.in.inc"
#include "embedded/kernel_calls.in.inc"
#include "embedded/libraries.in.inc"
#include "embedded/math.in.inc"
    ;

constexpr std::array<std::string_view, 15> runtime_api_prefixes{
    "cuda",   "CU",   "make_cuda",       "tex1",          "tex2",          "tex3",       "texCube", "texture", "surf",
    "__cuda", "__nv", "libraryProperty", "MAJOR_VERSION", "MINOR_VERSION", "PATCH_LEVEL"};
constexpr std::string_view self_contained_headers =
    " cassert assert.h cfloat float.h climits limits.h cmath math.h cstdint stdint.h cstdio stdio.h ";

/// What the job asks for of the headers that aren't the user's.
struct SystemIncludes {
  explicit SystemIncludes(const backend::CompileJob& job) {
    add(job.source);
    for (const backend::SourceFile& header : job.headers) add(header.text);
    for (const backend::SourceFile& header : job.headers) included.erase(header.name);
  }

  /// Whether the job may include more than the few headers of kiln's that need nothing else.
  [[nodiscard]] bool reach_toolkit() const {
    return computed || std::ranges::any_of(included, [](const std::string& name) {
             return !name.starts_with("__kiln_") && self_contained_headers.find(concat(' ', name, ' ')) == npos;
           });
  }
  /// Whether a file uses `__has_include` to learn of this header, and no other just includes it.
  [[nodiscard]] bool only_test(const std::string& name) const {
    return tested.contains(name) && !needed.contains(name);
  }

  std::set<std::string> included;
  std::set<std::string> tested;
  std::set<std::string> needed;
  bool computed = false;

 private:
  void add(std::string_view text) {
    const source::Directives directives = source::scan_directives(text);
    computed |= !directives.computed.empty();
    std::set<std::string> tested_here;
    for (const source::Include& include : directives.includes) {
      included.insert(include.spelling);
      if (include.test) tested_here.insert(include.spelling);
      if (!tested_here.contains(include.spelling)) needed.insert(include.spelling);
    }
    tested.merge(tested_here);
  }
};

[[nodiscard]] bool names_runtime_api(const source::Identifiers& identifiers) {
  return identifiers.pastes_tokens() || std::ranges::any_of(identifiers.all(), [](const auto& identifier) {
           return std::ranges::any_of(runtime_api_prefixes,
                                      [&](std::string_view prefix) { return identifier.first.starts_with(prefix); });
         });
}

[[nodiscard]] bool launches_kernels(const backend::CompileJob& job) {
  const auto has_launch = [](std::string_view text) { return text.find("<<<") != npos; };
  return has_launch(job.source) || std::ranges::any_of(job.headers, has_launch, &backend::SourceFile::text);
}

/// Evaluates a template's `name`, `word`, `std` or `uncalled` condition for one name.
[[nodiscard]] bool meets(const source::Identifiers& identifiers, std::string_view condition, std::string_view name) {
  if (name.ends_with('*')) {
    name.remove_suffix(1);
    return std::ranges::any_of(std::array{"", "_t", "_v"},
                               [&](const char* suffix) { return meets(identifiers, condition, concat(name, suffix)); });
  }
  if (condition == "name") return true;
  if (condition == "word") return identifiers.pastes_tokens() || identifiers.contains(name);
  if (condition == "std") return identifiers.may_mean_std(name);
  return identifiers.contains(name) && !identifiers.use_of(name).called;
}

/// A "//@" line of a template, and the text up to the next one.
struct Block {
  std::string_view condition;
  std::vector<std::string> names;
  std::string_view text;
};

[[nodiscard]] std::vector<Block> parse_templates() {
  std::vector<Block> blocks;
  for (std::string_view rest = templates; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(line.size());
    const bool continues = line.starts_with("//@  ");
    line.remove_prefix(3);
    const auto next_word = [&line] {
      line.remove_prefix(std::min(line.find_first_not_of(" \n"), line.size()));
      const std::string_view word = line.substr(0, line.find_first_of(" \n"));
      line.remove_prefix(word.size());
      return word;
    };
    if (!continues) blocks.push_back({next_word(), {}, {}});
    for (std::string_view name = next_word(); !name.empty(); name = next_word()) {
      if (name.ends_with('+')) {
        name.remove_suffix(1);
        for (const char* suffix : {"_t", "_v"}) blocks.back().names.push_back(concat(name, suffix));
      }
      blocks.back().names.emplace_back(name);
    }
    blocks.back().text = rest.substr(0, rest.find("//@"));
    rest.remove_prefix(blocks.back().text.size());
  }
  return blocks;
}

/// Whether the text includes a header of CCCL's that this CCCL, an older one, doesn't have.
[[nodiscard]] bool includes_absent_header(std::string_view text, const std::filesystem::path& cccl) {
  const std::size_t at = text.find("<cuda/std/");
  if (at == npos || cccl.empty()) return false;
  std::error_code ignored;
  return !std::filesystem::exists(cccl / text.substr(at + 1, text.find('>', at) - at - 1), ignored);
}

/// Adds the block's text to the last header, for each of its names that the job needs.
void add_names(const Block& block, const source::Identifiers& identifiers, const std::filesystem::path& cccl,
               LackingNames& lacking, DeviceHeaders& headers) {
  backend::SourceFile& header = headers.files.back();
  for (const std::string& pattern : block.names) {
    if (!meets(identifiers, block.condition, pattern)) continue;
    const std::string name = pattern.substr(0, pattern.find('*'));
    const std::string text = replace_all(block.text, "NAME", name);
    if (includes_absent_header(text, cccl)) lacking.in_cccl.emplace(header.name, name);
    if (lacking.in_cccl.contains({header.name, name}) || lacking.own.contains(name)) continue;
    header.text += text;
    headers.names.insert(name);
    if (block.text.find("NAME") == npos) break;
  }
}

}  // namespace

std::string_view device_prelude() { return prelude_text; }

DeviceHeaders device_headers(const backend::CompileJob& job, const std::filesystem::path& cccl, LackingNames& lacking) {
  static constinit NoDestructor<std::vector<Block>> blocks;
  source::Identifiers identifiers(job.source);
  for (const backend::SourceFile& header : job.headers) identifiers.add(header.text);
  const SystemIncludes includes(job);
  identifiers.add(std_names_in_thrust(cccl, includes.included));
  const bool reaches_toolkit = includes.reach_toolkit();
  DeviceHeaders headers{.needs_runtime_api =
                            reaches_toolkit || names_runtime_api(identifiers) || launches_kernels(job)};
  std::vector<backend::SourceFile>& files = headers.files;
  for (const Block& block : blocks.get(parse_templates)) {
    if (block.condition == "headers" || block.condition == "host") {
      for (const std::string& name : block.names) {
        // Code that asks whether a header is there means to use it.
        if (block.condition == "host" && (!reaches_toolkit || includes.only_test(name))) continue;
        files.push_back({name, replace_all(block.text, "HEADER", name)});
      }
    } else if (block.condition == "header") {
      const std::string& name = block.names.front();
      for (std::size_t i = 1; i < block.names.size(); ++i) {
        files.push_back({block.names[i], concat("#include <", name, ">\n")});
      }
      files.push_back({name, concat("#pragma once\n", block.text)});
    } else if (block.condition == "always") {
      files.back().text += block.text;
    } else {
      add_names(block, identifiers, cccl, lacking, headers);
    }
  }
  return headers;
}

bool learn_lacking_names(std::string& log, const DeviceHeaders& headers, LackingNames& lacking) {
  constexpr std::string_view lead = " has no member \"";
  const std::size_t known = lacking.in_cccl.size();
  for (std::size_t at = log.find(lead); at != npos; at = log.find(lead, at + 1)) {
    const std::string_view line = std::string_view(log).substr(log.rfind('\n', at) + 1);
    const std::string_view header = line.substr(0, line.find('('));
    const std::string_view rest = std::string_view(log).substr(at + lead.size());
    const std::string_view name = rest.substr(0, rest.find('"'));
    if (headers.names.contains(name) && std::ranges::count(headers.files, header, &backend::SourceFile::name) != 0)
      lacking.in_cccl.emplace(header, name);
  }
  if (lacking.in_cccl.size() != known) return true;
  // Not every clash is reported as one. A source may also count on CCCL's own int64_t, which is a long long.
  backend::OwnNames::Set suspects;
  for (const std::string& name : headers.names) {
    if (log.find(name) != npos) suspects.insert(name);
  }
  return lacking.own.learn(log, headers.names, suspects);
}

std::string advice_on_lacking_names(std::string_view log, const LackingNames& lacking) {
  std::string advice;
  for (const auto& [header, name] : lacking.in_cccl) {
    if (log.find(concat("member \"", name, '"')) == npos && log.find(concat("identifier \"", name, '"')) == npos)
      continue;
    advice += concat("std::", name, " of <", header,
                     "> is missing from this toolkit's CCCL: install a later cuda-cccl, or a later toolkit\n");
  }
  return advice;
}

}  // namespace kiln::cuda

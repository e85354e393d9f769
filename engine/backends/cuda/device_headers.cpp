#include "engine/backends/cuda/device_headers.hpp"

#include <algorithm>
#include <array>
#include <string>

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
#include "embedded/kernel_calls.in.inc"
#include "embedded/math.in.inc"
    ;

constexpr std::array<std::string_view, 11> runtime_api_prefixes{
    "cuda", "CU", "make_cuda", "tex1", "tex2", "tex3", "texCube", "texture", "surf", "__cuda", "__nv"};
constexpr std::string_view self_contained_headers =
    " cassert assert.h cfloat float.h climits limits.h cmath math.h cstdint stdint.h cstdio stdio.h ";

/// Whether the job may include one of the CUDA toolkit's headers.
[[nodiscard]] bool includes_toolkit(const backend::CompileJob& job) {
  const auto is_toolkit_header = [&job](const source::Include& include) {
    return !include.spelling.starts_with("__kiln_") &&
           self_contained_headers.find(concat(' ', include.spelling, ' ')) == npos &&
           std::ranges::count(job.headers, include.spelling, &backend::SourceFile::name) == 0;
  };
  const auto includes_one = [&](std::string_view text) {
    const source::Directives directives = source::scan_directives(text);
    return !directives.computed.empty() || std::ranges::any_of(directives.includes, is_toolkit_header);
  };
  return includes_one(job.source) || std::ranges::any_of(job.headers, includes_one, &backend::SourceFile::text);
}

[[nodiscard]] bool names_runtime_api(const source::Identifiers& identifiers) {
  return identifiers.pastes_tokens() || std::ranges::any_of(identifiers.all(), [](const auto& identifier) {
           return std::ranges::any_of(runtime_api_prefixes,
                                      [&](std::string_view prefix) { return identifier.first.starts_with(prefix); });
         });
}

/// Evaluates a template's `word`, `std` or `uncalled` condition for one name.
[[nodiscard]] bool meets(const source::Identifiers& identifiers, std::string_view condition, std::string_view name) {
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

}  // namespace

std::string_view device_prelude() { return prelude_text; }

DeviceHeaders device_headers(const backend::CompileJob& job, const std::filesystem::path& cccl, LackingNames& lacking) {
  static constinit NoDestructor<std::vector<Block>> blocks;
  source::Identifiers identifiers(job.source);
  for (const backend::SourceFile& header : job.headers) identifiers.add(header.text);
  std::vector<backend::SourceFile> headers;
  for (const Block& block : blocks.get(parse_templates)) {
    if (block.condition == "headers") {
      for (const std::string& name : block.names) headers.push_back({name, replace_all(block.text, "HEADER", name)});
    } else if (block.condition == "header") {
      const std::string& name = block.names.front();
      for (std::size_t i = 1; i < block.names.size(); ++i) {
        headers.push_back({block.names[i], concat("#include <", name, ">\n")});
      }
      headers.push_back({name, concat("#pragma once\n", block.text)});
    } else {
      for (const std::string& name : block.names) {
        if (!meets(identifiers, block.condition, name)) continue;
        const std::string text = replace_all(block.text, "NAME", name);
        if (includes_absent_header(text, cccl)) lacking.emplace(headers.back().name, name);
        if (lacking.contains({headers.back().name, name})) continue;
        headers.back().text += text;
        if (block.text.find("NAME") == npos) break;
      }
    }
  }
  return {std::move(headers), names_runtime_api(identifiers) || includes_toolkit(job)};
}

bool learn_lacking_names(std::string_view log, const DeviceHeaders& headers, LackingNames& lacking) {
  constexpr std::string_view lead = " has no member \"";
  const std::size_t known = lacking.size();
  for (std::size_t at = log.find(lead); at != npos; at = log.find(lead, at + 1)) {
    const std::string_view line = log.substr(log.rfind('\n', at) + 1);
    const std::string_view header = line.substr(0, line.find('('));
    const std::string_view name = log.substr(at + lead.size());
    if (std::ranges::count(headers.files, header, &backend::SourceFile::name) != 0) {
      lacking.emplace(header, name.substr(0, name.find('"')));
    }
  }
  return lacking.size() != known;
}

std::string advice_on_lacking_names(std::string_view log, const LackingNames& lacking) {
  std::string advice;
  for (const auto& [header, name] : lacking) {
    if (log.find(concat("member \"", name, '"')) == npos && log.find(concat("identifier \"", name, '"')) == npos)
      continue;
    advice += concat("std::", name, " of <", header,
                     "> is missing from this toolkit's CCCL: install a later cuda-cccl, or a later toolkit\n");
  }
  return advice;
}

}  // namespace kiln::cuda

#include "engine/backends/cuda/device_headers.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>

#include "engine/source/code_mask.hpp"
#include "engine/source/directives.hpp"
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

/// Whether the job may read a header of the toolkit's.
[[nodiscard]] bool includes_toolkit(const backend::CompileJob& job) {
  const auto leads_there = [&job](const source::Include& include) {
    return !include.spelling.starts_with("__kiln_") &&
           self_contained_headers.find(concat(' ', include.spelling, ' ')) == npos &&
           std::ranges::count(job.headers, include.spelling, &backend::SourceFile::name) == 0;
  };
  const auto in = [&](std::string_view text) {
    const source::Directives directives = source::scan_directives(text);
    return !directives.computed.empty() || std::ranges::any_of(directives.includes, leads_there);
  };
  return in(job.source) || std::ranges::any_of(job.headers, in, &backend::SourceFile::text);
}

/// The names in a job's code.
class Vocabulary {
 public:
  explicit Vocabulary(const backend::CompileJob& job) : code_(source::code_mask(job.source)) {
    for (const backend::SourceFile& header : job.headers) code_ += source::code_mask(header.text);
    std::erase(code_, '\\');
    pastes_ = code_.find("##") != npos;
    std::string_view previous;
    std::size_t macro_end = 0;
    bool past_preludes = false;
    for (std::size_t at = 0; at < code_.size();) {
      const std::size_t end = source::word_end(code_, at);
      if (end == at) {
        ++at;
        continue;
      }
      const std::string_view word = std::string_view(code_).substr(at, end - at);
      if (word == "define") macro_end = code_.find('\n', at);
      const bool in_macro = at < macro_end;
      past_preludes = past_preludes || (previous == "include" && !word.starts_with("__kiln_"));
      at = std::min(code_.find_first_not_of(" \t\n", end), code_.size());

      words_.insert(word);
      if (code_[at] == '(') called_.insert(word);
      if (previous == "std") qualified_.insert(word);
      if (past_preludes || in_macro || opens_std_) users_words_.insert(word);
      // After a using-directive, an alias or a macro such as `#define APPLY(f) std::f(x)`, any word may be std's.
      opens_std_ = opens_std_ || (word == "std" && (in_macro || (code_[at] != ':' && code_[at] != '{')));
      previous = word;
    }
  }
  Vocabulary(const Vocabulary&) = delete;
  Vocabulary& operator=(const Vocabulary&) = delete;

  [[nodiscard]] bool meets(std::string_view condition, std::string_view name) const {
    // Pasted tokens may spell any name.
    if (condition == "word") return pastes_ || words_.contains(name);
    if (condition == "std") return qualified_.contains(name) || (opens_std_ && users_words_.contains(name));
    return words_.contains(name) && !called_.contains(name);
  }

  [[nodiscard]] bool names_runtime_api() const {
    return pastes_ || std::ranges::any_of(words_, [](std::string_view word) {
             return std::ranges::any_of(runtime_api_prefixes,
                                        [word](std::string_view p) { return word.starts_with(p); });
           });
  }

 private:
  std::string code_;
  std::unordered_set<std::string_view> words_;
  std::unordered_set<std::string_view> users_words_;
  std::unordered_set<std::string_view> qualified_;
  std::unordered_set<std::string_view> called_;
  bool pastes_ = false;
  bool opens_std_ = false;
};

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

[[nodiscard]] std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != npos; text.remove_prefix(at + from.size())) {
    result += concat(text.substr(0, at), to);
  }
  return result += text;
}

}  // namespace

std::string_view device_prelude() { return prelude_text; }

DeviceHeaders device_headers(const backend::CompileJob& job) {
  static constinit NoDestructor<std::vector<Block>> blocks;
  const Vocabulary vocabulary(job);
  std::vector<backend::SourceFile> headers;
  for (const Block& block : blocks.get(parse_templates)) {
    if (block.condition == "headers") {
      for (const std::string& name : block.names) headers.push_back({name, replaced(block.text, "HEADER", name)});
    } else if (block.condition == "header") {
      const std::string& name = block.names.front();
      for (std::size_t i = 1; i < block.names.size(); ++i) {
        headers.push_back({block.names[i], concat("#include <", name, ">\n")});
      }
      headers.push_back({name, concat("#pragma once\n", block.text)});
    } else {
      for (const std::string& name : block.names) {
        if (!vocabulary.meets(block.condition, name)) continue;
        headers.back().text += replaced(block.text, "NAME", name);
        if (block.text.find("NAME") == npos) break;
      }
    }
  }
  return {std::move(headers), vocabulary.names_runtime_api() || includes_toolkit(job)};
}

}  // namespace kiln::cuda

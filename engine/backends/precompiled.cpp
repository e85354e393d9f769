#include "engine/backends/precompiled.hpp"

#include <algorithm>
#include <set>

#include "cache/digest.hpp"
#include "engine/source/directives.hpp"
#include "engine/source/identifiers.hpp"
#include "engine/support/bytes.hpp"
#include "engine/support/text.hpp"

namespace kiln::backend {
namespace {

/// Either compiler parses this much of the user's text in about a tenth of a second.
constexpr std::size_t much_text_bytes = 256 << 10;
constexpr std::string_view small_headers =
    " cassert assert.h cfloat float.h climits limits.h cmath math.h cstddef stddef.h cstdint stdint.h cstdio stdio.h ";

/// A macro of the user's source would change the mirrors that now follow it.
[[nodiscard]] std::string refusal_of_macros(std::string_view mirrors) {
  const source::Identifiers identifiers(mirrors);
  std::string text;
  for (const auto& [name, use] : identifiers.all()) {
    if (!name.starts_with("__")) text += concat("#ifdef ", name, "\n#error a macro\n#endif\n");
  }
  return text;
}

}  // namespace

std::string SplitSource::key(std::span<const SourceFile* const> headers, std::span<const std::string> settings) const {
  ByteWriter inputs;
  inputs.text(head);
  inputs.number(headers.size());
  for (const SourceFile* header : headers) {
    inputs.text(header->name);
    inputs.text(header->text);
  }
  for (const std::string& setting : settings) inputs.text(setting);
  return cache::Digest::of(inputs.take()).hex();
}

bool is_worth_precompiling(const CompileJob& job) {
  if (job.wants_every_message) return false;
  std::size_t bytes = job.source.find(users_source_end) - job.source.find(mirrors_end);
  std::set<std::string_view> own;
  for (const SourceFile& header : job.headers) {
    bytes += header.text.size();
    own.insert(header.name);
  }
  const auto is_large = [&own](const source::Include& include) {
    return !own.contains(include.spelling) && !include.spelling.starts_with("__kiln_") &&
           small_headers.find(concat(' ', include.spelling, ' ')) == npos;
  };
  const auto includes_large = [&](std::string_view text) {
    return std::ranges::any_of(source::scan_directives(text).includes, is_large);
  };
  return bytes > much_text_bytes || includes_large(job.source) ||
         std::ranges::any_of(job.headers, includes_large, &SourceFile::text);
}

std::optional<SplitSource> split_source(std::string_view source) {
  const std::size_t begin = source.find(mirrors_begin);
  const std::size_t end = source.find(mirrors_end, begin);
  const std::size_t place = source.rfind(users_source_end);
  if (end == npos || place == npos || place < end) return std::nullopt;
  const std::string_view mirrors = source.substr(begin, end - begin);
  return SplitSource{concat(source.substr(0, begin), source.substr(end, place - end)),
                     concat(refusal_of_macros(mirrors), mirrors, source.substr(place))};
}

}  // namespace kiln::backend

#include "engine/codegen/enum_source.hpp"

#include <kiln/error.hpp>

#include "engine/codegen/leaf_source.hpp"
#include "engine/support/text.hpp"

namespace kiln::codegen {

void EnumSource::note(const layout::LeafType& type, const std::string& path) {
  const auto [found, added] = by_name_.try_emplace(type.enumeration->name, &type);
  if (!added && *found->second != type) {
    throw Error(concat(path, " is an enum named ", type.enumeration->name, ", as is a different enum of this closure"));
  }
}

std::string EnumSource::definitions(const layout::SharedStructs& shared) const {
  std::string source;
  std::string short_names;
  std::size_t count = 0;
  for (const auto& [name, type] : by_name_) {
    if (shared.header_defines(name)) continue;
    source += define_enum(*type);
    // An enum in a namespace also goes by its last name, unless the kernel has its own use for that.
    if (name.find("::") == std::string::npos) continue;
    short_names +=
        concat("namespace __kiln_enum", count, " { using ::", name, "; } using namespace __kiln_enum", count, ";\n");
    ++count;
  }
  return source + short_names;
}

}  // namespace kiln::codegen

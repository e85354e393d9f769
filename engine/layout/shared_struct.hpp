#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/arguments/value.hpp"
#include "engine/layout/shape.hpp"

// The structs of KILN_SHARED: leaves whose definition is in a header of the user's.
namespace kiln::layout {

/// Of a scalar, or of one element of what a table, a pointer or a span holds.
[[nodiscard]] std::size_t leaf_bytes(const arguments::Value& value);
/// Without a leading "::" or spaces around a "::".
[[nodiscard]] std::string qualified_name(const detail::LeafInfo& info);
/// The struct, then each one inside it.
[[nodiscard]] std::vector<SharedType> shared_types(const detail::LeafInfo& info);
/// The preambles that define the type.
[[nodiscard]] std::vector<std::string> includes_of(const LeafType& type);
/// Throws unless the struct's name and header can stand in generated code.
void check_spelling(const SharedType& type, const std::string& path);

/// The shared structs that one module has met.
class SharedStructs {
 public:
  /// Source that fails to compile unless the kernel lays a leaf's structs out as the host does. Once for each.
  [[nodiscard]] std::string check(const Shape& leaf, const std::string& path);
  /// Whether a member has this type, which generated code must then leave to the header.
  [[nodiscard]] bool header_defines(const std::string& name) const { return member_types_.contains(name); }

 private:
  [[nodiscard]] std::string check(const LeafType& all, const SharedType& type, const std::string& path);

  std::map<std::string, const SharedType*> checked_;
  std::set<std::string> member_types_;
};

}  // namespace kiln::layout

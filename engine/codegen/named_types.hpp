#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/layout/shape.hpp"

namespace kiln::codegen {

/// The types of a closure that kernels know by the host's names: those of KILN_ENUM and KILN_SHARED.
class NamedTypes {
 public:
  /// Takes note of a node's type, which must outlive this object. For a KILN_SHARED struct that is new, returns source
  /// that compiles only if the kernel lays it out as the host does. Throws Error if a different type has its name.
  [[nodiscard]] std::string add(const layout::Shape& shape, const std::string& path);
  /// Defines the enums, except those in KILN_SHARED structs, which the structs' headers define.
  [[nodiscard]] std::string enum_definitions() const;

 private:
  [[nodiscard]] std::string layout_checks(const layout::LeafType& leaf, const layout::SharedType& type,
                                          const std::string& path);

  std::map<std::string, const layout::LeafType*> enums_;
  std::map<std::string, const layout::SharedType*> structs_;
  std::set<std::string> struct_member_types_;
};

}  // namespace kiln::codegen

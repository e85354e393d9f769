#pragma once

#include <map>
#include <string>

#include "engine/layout/shape.hpp"
#include "engine/layout/shared_struct.hpp"

namespace kiln::codegen {

/// The named enums of one closure.
class EnumSource {
 public:
  /// Throws if a different enum has the same name. The type must outlive this object.
  void note(const layout::LeafType& type, const std::string& path);
  /// Of all but those that a shared struct's header defines.
  [[nodiscard]] std::string definitions(const layout::SharedStructs& shared) const;

 private:
  std::map<std::string, const layout::LeafType*> by_name_;
};

}  // namespace kiln::codegen

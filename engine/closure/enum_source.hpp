#pragma once

#include <map>
#include <string>

#include "engine/closure/shape.hpp"
#include "engine/closure/shared_struct.hpp"

namespace kiln::closure {

/// The named enums of one closure.
class EnumSource {
 public:
  /// Throws if a different enum has the same name. The type must outlive this object.
  void note(const LeafType& type, const std::string& path);
  /// Of all but those that a shared struct's header defines.
  [[nodiscard]] std::string definitions(const SharedStructs& shared) const;

 private:
  std::map<std::string, const LeafType*> by_name_;
};

}  // namespace kiln::closure

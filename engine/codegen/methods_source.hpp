#pragma once

#include <span>
#include <string>

#include "engine/layout/shape.hpp"

// The names of a mirror's members, and its member functions.
namespace kiln::codegen {

/// What a mirror calls one of its members.
[[nodiscard]] std::string member_name(const layout::Shape& parent, std::size_t position);
/// The user's `methods`, with #line directives so that diagnostics name the place where each line was written.
[[nodiscard]] std::string methods_source(const layout::Shape& shape, const std::string& path);
/// The members that kiln gives a mirror: its type's name, and access to what an optional, tuple or variant holds.
[[nodiscard]] std::string built_in_methods(const layout::Shape& shape);
/// The method through which `kiln::for_each` visits the members, or nothing if they have no positions.
/// `stored_types` has the type of each member that lies in the mirror itself, and "" for the others.
[[nodiscard]] std::string for_each_method(const layout::Shape& shape, std::span<const std::string> stored_types,
                                          bool has_references);

}  // namespace kiln::codegen

#pragma once

#include <kiln/detail/tokens.hpp>
#include <kiln/space.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::layout {

using detail::Scalar;

struct EnumType {
  struct Enumerator {
    std::string name;
    std::uint64_t value = 0;

    friend bool operator==(const Enumerator&, const Enumerator&) = default;
  };

  std::string name;  ///< With its namespaces.
  bool scoped = false;
  std::vector<Enumerator> enumerators;

  friend bool operator==(const EnumType&, const EnumType&) = default;
};

/// A struct that host and kernel take from one header, as the host lays it out.
struct SharedType {
  struct Member {
    std::string name;
    std::string type_name;  ///< Of a shared struct or a named enum, or of an array's. Else empty.
    std::size_t offset = 0;
    std::size_t bytes = 0;

    friend bool operator==(const Member&, const Member&) = default;
  };

  std::string name;
  std::string header;
  std::size_t bytes = 0;
  std::size_t alignment = 0;
  std::vector<Member> members;

  friend bool operator==(const SharedType&, const SharedType&) = default;
};

/// Where in a host file a piece of `methods` was written.
struct Origin {
  std::string text;
  std::string file;
  int line = 0;

  /// It makes no difference to the code.
  friend bool operator==(const Origin& /*one*/, const Origin& /*other*/) { return true; }
};

struct LeafType {
  Scalar scalar = Scalar::void_;
  std::optional<EnumType> enumeration;
  std::vector<SharedType> structs{};  ///< For `Scalar::shared`: the struct, then those inside it.

  friend bool operator==(const LeafType&, const LeafType&) = default;
};

/// All of a closure that its code depends on. It holds no address, no padding and nothing of a target.
struct Shape {
  /// Kept in stored keys: add to the end only.
  enum class Kind : std::uint8_t {
    arguments,  ///< The root.
    scalar,
    pointer,
    span,
    array,     ///< One child, which all its elements share.
    object,    ///< Children by name.
    record,    ///< An object that is also a tuple.
    tuple,     ///< Children by position.
    pair,      ///< A tuple with `first` and `second`.
    optional,  ///< A bool for presence; then the value, unless there never is one.
    variant,   ///< An int for which of the other children is held. Only where elements differ.
    unknown,   ///< The element of an empty vector, where its type can't be learnt.
    scratch,   ///< A pointer that holds its offset; then its extents.
    slices,    ///< A span; then the length of a slice.
  };

  Kind kind = Kind::arguments;
  std::string member;  ///< Its name in an object.
  LeafType type;       ///< Of a scalar, or of what a pointer or a span leads to.
  bool read_only = false;
  /// The bytes of a folded scalar, or of a folded array of scalars.
  std::optional<std::string> constant;
  std::optional<std::uint64_t> length;  ///< Of an array; absent if it is a run-time value.
  bool length_is_typed = false;         ///< As in std::array: it can't change, so it is never demoted.
  bool shared = false;                  ///< An array that several members reach through one shared_ptr.
  bool zeroed = false;                  ///< These two are of a scratch array.
  bool per_block = false;
  std::optional<Space> place;
  std::uint32_t alternative = 0;  ///< Its index in the host's variant, where the parent is a `variant`.
  std::uint32_t unwrapped = 0;    ///< Variants around it that kernels don't see, since they hold just this.
  std::string type_name;
  std::string methods;
  std::vector<std::string> preambles;
  std::vector<Shape> children;
  /// Folded by `fold_integers` and not by the user. The code doesn't depend on this, so it isn't stored.
  bool folded_unasked = false;
  Origin origin;  ///< For messages, and not stored either.

  friend bool operator==(const Shape&, const Shape&) = default;

  /// Whether the child only says which of the others there are.
  [[nodiscard]] bool is_selector(std::size_t child) const {
    return child == 0 && (kind == Kind::optional || kind == Kind::variant);
  }
  /// The path of a child, given this node's: "argument 1 .tracers[].grid".
  [[nodiscard]] std::string child_path(std::string_view path, std::size_t child) const;
};

/// A path with one more step, such as ".grid" or "[]".
[[nodiscard]] std::string step_into(std::string_view path, std::string_view step);

[[nodiscard]] std::size_t size_of(Scalar scalar);
[[nodiscard]] std::size_t alignment_of(Scalar scalar);
[[nodiscard]] std::size_t size_of(const LeafType& type);
[[nodiscard]] std::size_t alignment_of(const LeafType& type);
[[nodiscard]] bool is_integer(Scalar scalar);
/// As kernel source spells it.
[[nodiscard]] std::string_view spelling_of(Scalar scalar);
/// "first", "second", or "<2>".
[[nodiscard]] std::string tuple_member_name(bool pair, std::size_t position);

/// The step of a path into a scratch array or slices: none for its storage, or ".extent(0)".
[[nodiscard]] std::string private_member_step(std::size_t position);

/// Throws unless every name in the shape can stand in generated code. For shapes from any source.
void check_names(const Shape& root);

}  // namespace kiln::layout

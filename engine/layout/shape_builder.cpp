#include "engine/layout/shape_builder.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <cstring>

#include "engine/layout/shared_struct.hpp"
#include "engine/support/text.hpp"

namespace kiln::layout {
namespace {

using Kind = Shape::Kind;
namespace flag = detail::flag;

constexpr std::size_t max_members = 1'000'000;
/// Nested empty vectors whose types are described. A type that holds itself would go on for ever.
constexpr std::size_t max_described_depth = 16;

[[nodiscard]] Kind kind_of(const arguments::Value& value) {
  if (value.head == nullptr) return Kind::arguments;
  switch (value.token) {
    case detail::Token::scalar: return Kind::scalar;
    case detail::Token::pointer: return Kind::pointer;
    case detail::Token::span: return Kind::span;
    case detail::Token::object: return value.text->indexable ? Kind::record : Kind::object;
    case detail::Token::tuple:
      if (value.has(flag::scratch)) return Kind::scratch;
      if (value.has(flag::slices)) return Kind::slices;
      return value.has(flag::pair) ? Kind::pair : Kind::tuple;
    case detail::Token::optional: return Kind::optional;
    case detail::Token::variant: return Kind::variant;
    case detail::Token::unknown: return Kind::unknown;
    default: return Kind::array;
  }
}

[[nodiscard]] bool is_leaf(Kind kind) { return kind == Kind::scalar || kind == Kind::pointer || kind == Kind::span; }

[[nodiscard]] LeafType leaf_type_of(const arguments::Value& value) {
  LeafType type{value.scalar(), {}};
  const detail::LeafInfo* info = value.leaf_info();
  if (info == nullptr) return type;
  if (type.scalar == Scalar::shared) {
    type.structs = shared_types(*info);
    return type;
  }
  EnumType& named = type.enumeration.emplace(qualified_name(*info), info->scoped);
  std::string_view names = info->enumerators;
  for (const detail::Word number : info->values) {
    const std::string_view name = arguments::next_listed_name(names);
    named.enumerators.push_back({std::string(name.substr(name.find_last_of(": ") + 1)), number});
  }
  return type;
}

/// For messages about elements that differ.
[[nodiscard]] std::string describe(const arguments::Value& value) {
  const Kind kind = kind_of(value);
  if (is_leaf(kind)) {
    const std::string_view type = value.leaf_info() != nullptr ? value.leaf_info()->name : spelling_of(value.scalar());
    if (kind == Kind::scalar) return concat("of type ", type);
    return concat(kind == Kind::span ? "a buffer of " : "a pointer to ", value.has(flag::read_only) ? "const " : "",
                  type);
  }
  if (kind == Kind::array) return "an array";
  if (kind == Kind::scratch) return "a scratch array";
  if (kind == Kind::slices) return "slices of a buffer";
  if (kind == Kind::optional) return "an optional";
  if (kind == Kind::variant) return "a variant";
  std::string members;
  for (const arguments::Value* child = value.first; child != nullptr; child = child->next) {
    members += concat(members.empty() ? "" : ", ", value.token == detail::Token::object ? in_quotes(child->name) : "_");
  }
  return concat(value.token == detail::Token::object ? "an object" : "a tuple", " of {", members, "}");
}

[[noreturn]] void refuse_difference(const arguments::Value& one, const arguments::Value& other, std::string_view how) {
  throw Error(concat("the elements of a vector share one type in the kernel, but ", one.path(), " and ", other.path(),
                     " differ: ", how,
                     ". Hold elements of different types in a std::variant, a std::tuple or a kiln::Record"));
}

[[nodiscard]] bool same_members(const arguments::Value& one, const arguments::Value& other) {
  const arguments::Value* a = one.first;
  const arguments::Value* b = other.first;
  for (; a != nullptr && b != nullptr && a->name == b->name; a = a->next) b = b->next;
  return a == nullptr && b == nullptr;
}

void require_same_type(const arguments::Value& one, const arguments::Value& other) {
  const Kind kind = kind_of(one);
  bool same = kind == kind_of(other);
  if (same && is_leaf(kind)) {
    same = one.scalar() == other.scalar() && one.has(flag::read_only) == other.has(flag::read_only) &&
           (one.leaf_info() == other.leaf_info() || leaf_type_of(one) == leaf_type_of(other));
  } else if (same && (one.token == detail::Token::object || one.token == detail::Token::tuple)) {
    same = same_members(one, other);
  }
  if (!same) refuse_difference(one, other, concat("one is ", describe(one), ", the other ", describe(other)));
  if (one.text != other.text && (one.text == nullptr || other.text == nullptr || *one.text != *other.text)) {
    refuse_difference(one, other, "their rules have different methods, preambles or names");
  }
  if (kind == Kind::scratch && *one.head != *other.head)
    refuse_difference(one, other, "only one of these scratch arrays is zeroed, or per_block");
  if (one.place != other.place) refuse_difference(one, other, "they ask for different spaces");
}

/// A constant expression would quiet it, so it travels at run time.
[[nodiscard]] bool has_signalling_nan(Scalar scalar, const detail::LeafInfo* info, std::string_view bytes) {
  if (is_integer(scalar)) return false;
  if (scalar == Scalar::shared) {
    for (; !bytes.empty(); bytes.remove_prefix(info->bytes)) {
      for (const detail::SharedMember& member : info->members) {
        if (has_signalling_nan(member.scalar, member.info, bytes.substr(member.offset, member.bytes))) return true;
      }
    }
    return false;
  }
  const std::size_t size = alignment_of(scalar);
  const unsigned fraction_bits = size == 4 ? 23 : 52;
  const detail::Word exponent = (size == 4 ? detail::Word{0xFF} : detail::Word{0x7FF}) << fraction_bits;
  const detail::Word quiet = detail::Word{1} << (fraction_bits - 1);
  for (; !bytes.empty(); bytes.remove_prefix(size)) {
    detail::Word bits = 0;
    std::memcpy(&bits, bytes.data(), size);
    if ((bits & (exponent | quiet)) == exponent && (bits & (quiet - 1)) != 0) return true;
  }
  return false;
}

/// All the values that one node of the shape stands for, as far as they have been seen.
struct Draft {
  const arguments::Value* origin = nullptr;  ///< The first of them.
  std::optional<std::string> constant;
  std::vector<Draft> children;
  bool varies = false;  ///< In length or in presence.
  bool dynamic = false;
  bool shared = false;
  std::uint32_t alternative = 0;
};

class Builder {
 public:
  Builder(arguments::ValueTree& values, bool fold_integers) : values_(values), fold_integers_(fold_integers) {}

  void merge(Draft& draft, const arguments::Value& value) {
    const bool first = draft.origin == nullptr;
    if (first) {
      draft.origin = &value;
      draft.constant = constant_of(value);
      if (++members_ > max_members) {
        throw Error(concat(value.path(), " takes the closure past ", with_commas(max_members),
                           " members. Put members that are alike in a std::vector"));
      }
    } else {
      require_same_type(*draft.origin, value);
      if (draft.constant && draft.constant != constant_of(value)) draft.constant.reset();
    }
    draft.dynamic |= value.dynamic;
    draft.shared |= value.shared;

    const Kind kind = kind_of(value);
    if (kind == Kind::array) draft.varies |= value.count() != draft.origin->count();
    if (kind == Kind::optional) draft.varies |= value.payload() != draft.origin->payload();
    for (const arguments::Value* child = value.first; child != nullptr; child = child->next) {
      merge(kind == Kind::variant ? alternative_of(draft, value)
                                  : child_at(draft, kind == Kind::array ? 0 : child->position),
            *child);
    }
  }

  [[nodiscard]] Shape finish(Draft& draft) {
    const arguments::Value& value = *draft.origin;
    Shape shape;
    shape.kind = kind_of(value);
    shape.constant = std::move(draft.constant);
    if (is_leaf(shape.kind)) {
      shape.type = leaf_type_of(value);
      shape.preambles = includes_of(shape.type);
      shape.read_only = shape.kind != Kind::scalar && value.has(flag::read_only);
      shape.folded_unasked = shape.constant && !value.fold;
    }
    for (Draft& child : draft.children) shape.children.push_back(finish(child));
    if (shape.kind == Kind::array) finish_array(shape, draft);
    if (shape.kind == Kind::optional) finish_optional(shape, draft);
    if (shape.kind == Kind::variant) finish_variant(shape);
    if (kind_of(value) == Kind::scratch) {
      shape.zeroed = value.has(flag::zeroed);
      shape.per_block = value.has(flag::per_block);
    }
    shape.member = value.name;
    shape.alternative = draft.alternative;
    if (!shape.place) shape.place = value.place;
    if (value.text != nullptr) add_text(shape, value);
    return shape;
  }

 private:
  [[nodiscard]] std::optional<std::string> constant_of(const arguments::Value& value) const {
    std::string bytes;
    const auto append = [&bytes](const arguments::Value& leaf) {
      const std::span<const std::byte> data = leaf.data();
      if (bytes.size() + data.size() > max_folded_table_bytes || leaf.dynamic) return false;
      const std::string_view added(reinterpret_cast<const char*>(data.data()), data.size());
      bytes += added;
      return !has_signalling_nan(leaf.scalar(), leaf.leaf_info(), added);
    };
    bool folded = false;
    if (value.token == detail::Token::sequence) {
      folded = value.first != nullptr;
      for (const arguments::Value* child = value.first; folded && child != nullptr; child = child->next) {
        folded = child->token == detail::Token::scalar && child->fold && append(*child);
      }
    } else if (value.is_table()) {
      folded = value.fold && append(value);
    } else if (value.token == detail::Token::scalar && !value.parent->is_table()) {
      folded = (value.fold || (fold_integers_ && is_integer(value.scalar()))) && append(value);
    }
    return folded ? std::optional(std::move(bytes)) : std::nullopt;
  }

  [[nodiscard]] static Draft& child_at(Draft& draft, std::size_t position) {
    if (position == draft.children.size()) draft.children.emplace_back();
    return draft.children[position];
  }

  [[nodiscard]] static Draft& alternative_of(Draft& draft, const arguments::Value& variant) {
    const auto index = static_cast<std::uint32_t>(variant.payload());
    auto found = std::ranges::lower_bound(draft.children, index, {}, &Draft::alternative);
    if (found == draft.children.end() || found->alternative != index) {
      (found = draft.children.emplace(found))->alternative = index;
    }
    return *found;
  }

  [[nodiscard]] static Shape selector(Scalar scalar) {
    Shape shape;
    shape.kind = Kind::scalar;
    shape.type.scalar = scalar;
    return shape;
  }

  /// The shape of what a container would hold, had it anything.
  [[nodiscard]] Shape describe_missing(const arguments::Value& container) {
    Shape shape;
    shape.kind = Kind::unknown;
    const detail::Describer describer = container.describer();
    if (describing_.size() == max_described_depth || std::ranges::find(describing_, describer) != describing_.end())
      return shape;
    describing_.push_back(describer);
    Draft draft;
    merge(draft, values_.describe_missing(container));
    shape = finish(draft);
    describing_.pop_back();
    return shape;
  }

  void finish_array(Shape& shape, const Draft& draft) {
    const arguments::Value& value = *draft.origin;
    if (shape.children.empty()) shape.children.push_back(describe_missing(value));
    shape.length_is_typed = value.has(flag::fixed_length) && !draft.varies;
    if (shape.length_is_typed || !(draft.varies || draft.dynamic)) shape.length = value.count();
    if (!shape.length || shape.length == 0U) shape.constant.reset();
    shape.shared = draft.shared;
    Shape& element = shape.children.front();
    if (element.kind == Kind::scalar) {
      element.constant.reset();
      element.folded_unasked = false;
    }
    hoist_places(element, shape.place, value);
  }

  /// An element lies where its array does, so a request inside it moves the array. Only an array can lie apart.
  static void hoist_places(Shape& part, std::optional<Space>& wanted, const arguments::Value& array) {
    if (part.kind == Kind::array && part.place == Space::global) return;
    if (part.place && wanted && part.place != wanted) {
      throw Error(concat(array.path(), " has elements whose members ask for both ", to_string(*wanted), " and ",
                         to_string(*part.place), " space. An element lies in one space: place the whole vector"));
    }
    if (part.place) wanted = std::exchange(part.place, std::nullopt);
    for (Shape& child : part.children) hoist_places(child, wanted, array);
  }

  void finish_optional(Shape& shape, const Draft& draft) {
    const bool in_description = !describing_.empty();
    if (shape.children.empty() && (draft.dynamic || in_description)) {
      Shape described = describe_missing(*draft.origin);
      if (described.kind != Kind::unknown) shape.children.push_back(std::move(described));
    }
    Shape present = selector(Scalar::bool_);
    if (shape.children.empty() || !(draft.varies || draft.dynamic)) {
      present.constant = std::string(1, shape.children.empty() ? '\0' : '\1');
    }
    shape.children.insert(shape.children.begin(), std::move(present));
  }

  static void finish_variant(Shape& shape) {
    if (shape.children.size() > 1) {
      shape.children.insert(shape.children.begin(), selector(Scalar::int_));
    } else {
      Shape held = std::move(shape.children.front());
      shape = std::move(held);
      ++shape.unwrapped;
    }
  }

  static void add_text(Shape& shape, const arguments::Value& value) {
    const arguments::RuleText& text = *value.text;
    shape.preambles.insert(shape.preambles.end(), text.preambles.begin(), text.preambles.end());
    if (text.name.empty() && text.methods.empty()) return;
    if (is_leaf(shape.kind) || shape.kind == Kind::array) {
      throw Error(concat(value.path(), " has a rule with `methods` or `name`, but converts to a value that is ",
                         describe(value), " and has no members. Use `fields` to make that value a member"));
    }
    if (value.token == detail::Token::object) {
      const detail::HostText& origin = reinterpret_cast<const detail::TypeInfo*>(value.payload())->origin;
      shape.origin = {std::string(origin.text), std::string(origin.file), origin.line};
    }
    if (!text.name.empty()) shape.type_name = text.name;
    shape.methods += concat(shape.methods.empty() || text.methods.empty() ? "" : "\n", text.methods);
  }

  arguments::ValueTree& values_;
  bool fold_integers_;
  std::size_t members_ = 0;
  std::vector<detail::Describer> describing_;
};

}  // namespace

Shape build_shape(arguments::ValueTree& values, bool fold_integers) {
  Builder builder(values, fold_integers);
  Draft draft;
  builder.merge(draft, values.root());
  Shape shape = builder.finish(draft);
  check_names(shape);
  return shape;
}

}  // namespace kiln::layout

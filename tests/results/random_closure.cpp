#include "tests/results/random_closure.hpp"

#include <cstring>
#include <map>
#include <memory>
#include <random>
#include <utility>
#include <variant>

#include "engine/support/text.hpp"

namespace kiln::test {
namespace {

using Node = RandomClosure::Node;
using Kind = Node::Kind;
using Mark = Node::Mark;

constexpr std::size_t leaf_types = 5;

[[nodiscard]] std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t bits = a * 0x9E3779B97F4A7C15 + b + 1;
  for (int i = 0; i < 2; ++i) bits = (bits ^ (bits >> 29U)) * 0xBF58476D1CE4E5B9;
  return bits ^ (bits >> 32U);
}

[[nodiscard]] std::string name_of(std::size_t position) { return "m" + std::to_string(position); }

/// Makes only closures that the engine must accept. So it asks for parameter space or constant memory only for parts
/// that are small and `even`.
[[nodiscard]] std::vector<Node> random_members(std::mt19937_64& random, int depth, bool placeable) {
  std::vector<Node> members(depth == 0 ? 6 : 1 + random() % 3);
  for (Node& node : members) {
    node.kind = static_cast<Kind>(depth == 3 ? random() % 2 : random() % 9 % 7);
    node.mark = static_cast<Mark>(random() % 3 == 0 ? 1 + random() % 4 % 3 : 0);
    node.leaf_type = random() % leaf_types;
    node.length = node.kind == Kind::table && random() % 2 == 0 ? random() % 700 : random() % 5;
    node.even = random() % 2 == 0;
    node.salt = random();
    if (placeable && node.kind == Kind::scalar) node.space = static_cast<Space>(random() % 3);
    if (placeable && node.kind == Kind::table && random() % 2 == 0) node.space = Space::constant;
    const bool inner_placeable = placeable && node.kind != Kind::vector && node.mark != Mark::dynamic;
    if (node.kind > Kind::table) node.members = random_members(random, depth + 1, inner_placeable);
    if (node.kind == Kind::variant) node.other_members = random_members(random, depth + 1, inner_placeable);
  }
  return members;
}

[[nodiscard]] std::string reading(const std::vector<Node>& members, const std::string& object) {
  const std::string inner = "v" + std::to_string(object.size()) + "_" + object.substr(0, object.find('.'));
  const std::string lambda = ", [&](const auto& " + inner + ") {\n";
  std::string source;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Node& node = members[i];
    const std::string member = kiln::concat(object, ".", name_of(i));
    switch (node.kind) {
      case Kind::scalar: source += kiln::concat("put(", member, ");\n"); break;
      case Kind::table:
        source += kiln::concat("put(", member, ".size()); for (const auto& v : ", member, ") put(v);\n");
        break;
      case Kind::record: source += reading(node.members, member); break;
      case Kind::shared: source += reading(node.members, member) + reading(node.members, member + "_again"); break;
      case Kind::vector:
        source += kiln::concat("put(", member, ".size()); kiln::for_each(", member, lambda,
                               reading(node.members, inner), "});\n");
        break;
      case Kind::optional:
        source += kiln::concat("put(", member, ".has_value()); kiln::if_present(", member, lambda,
                               reading(node.members, inner), "});\n");
        break;
      case Kind::variant:
        source +=
            kiln::concat("kiln::visit(", member, lambda, "if constexpr (kiln::is<\"A\", decltype(", inner, ")>) {\n",
                         reading(node.members, inner), "} else {\n", reading(node.other_members, inner), "}});\n");
    }
  }
  return source;
}

class Sampler {
 public:
  Sampler(std::uint64_t shape, std::uint64_t round) : shape_(shape), round_(round) {}

  std::vector<std::uint64_t> expected;

  [[nodiscard]] Record record_of(const std::vector<Node>& members, bool folded) {
    Record record;
    for (std::size_t i = 0; i < members.size(); ++i) {
      add_member({record, name_of(i), members[i], folded || members[i].mark == Mark::fold});
    }
    return record;
  }

 private:
  struct Member {
    Record& parent;
    std::string name;
    const Node& node;
    bool folded;

    void set(const auto& value) const {
      switch (node.mark) {
        case Mark::none: parent.add(name, value); break;
        case Mark::fold: parent.add(name, fold(value)); break;
        case Mark::dynamic: parent.add(name, dynamic(value)); break;
        case Mark::place: parent.add(name, place(node.space, value));
      }
    }
  };

  /// Bits that no round changes.
  [[nodiscard]] std::uint64_t choice(const Node& node) { return mix(mix(node.salt, shape_), node.even ? 0 : ++draws_); }

  /// Odd rounds change a few leaves, and even ones about half.
  [[nodiscard]] std::uint64_t changing_bits() {
    const std::uint64_t leaf = ++draws_;
    std::uint64_t last_change = round_;
    while (last_change != 0 && mix(leaf, last_change) % (last_change % 2 == 0 ? 2 : 97) != 0) --last_change;
    return mix(mix(leaf, last_change), shape_);
  }

  template <class T>
  [[nodiscard]] T leaf(const Member& member, std::size_t position) {
    const std::uint64_t bits = member.folded ? mix(choice(member.node), position) : changing_bits();
    T value{};
    std::memcpy(&value, &bits, sizeof value);
    std::memcpy(&expected.emplace_back(), &value, sizeof value);
    return value;
  }

  template <class T>
  void add_leaves(const Member& member) {
    if (member.node.kind == Kind::scalar) return member.set(leaf<T>(member, 0));
    std::vector<T> table(expected.emplace_back(member.node.length + choice(member.node) % 3));
    for (std::size_t i = 0; i < table.size(); ++i) table[i] = leaf<T>(member, i);
    member.set(table);
  }

  void add_shared(const Member& member) {
    auto& [object, bits] = shared_[&member.node];
    if (!object) {
      std::swap(expected, bits);
      object = std::make_shared<const Record>(record_of(member.node.members, member.folded));
      std::swap(expected, bits);
    }
    member.set(object);
    member.parent.add(member.name + "_again", object);
    for (int i = 0; i < 2; ++i) expected.insert(expected.end(), bits.begin(), bits.end());
  }

  void add_vector(const Member& member) {
    // The members of a Record can't be learnt from an empty vector, so the first of each node has an element.
    const std::size_t length = choice(member.node) % (member.node.length + 2);
    std::vector<Record> elements(
        expected.emplace_back(length + (vectors_[&member.node]++ == 0 || member.node.even ? 1 : 0)));
    for (Record& element : elements) element = record_of(member.node.members, member.folded);
    member.set(elements);
  }

  void add_member(const Member& member) {
    const Node& node = member.node;
    using Either = std::variant<Record, Record>;
    switch (node.kind) {
      case Kind::record: return member.set(record_of(node.members, member.folded));
      case Kind::vector: return add_vector(member);
      case Kind::shared: return add_shared(member);
      case Kind::optional:
        return member.set(expected.emplace_back(choice(node) % 3 != 0) != 0
                              ? std::optional(record_of(node.members, member.folded))
                              : std::nullopt);
      case Kind::variant:
        return member.set(choice(node) % 2 == 0
                              ? Either(std::in_place_index<0>, record_of(node.members, member.folded).name("A"))
                              : Either(std::in_place_index<1>, record_of(node.other_members, member.folded)));
      default: break;
    }
    switch (node.leaf_type) {
      case 0: return add_leaves<std::int8_t>(member);
      case 1: return add_leaves<std::uint16_t>(member);
      case 2: return add_leaves<float>(member);
      case 3: return add_leaves<std::int64_t>(member);
      default: return add_leaves<double>(member);
    }
  }

  std::uint64_t shape_;
  std::uint64_t round_;
  std::uint64_t draws_ = 0;
  std::map<const Node*, std::size_t> vectors_;
  std::map<const Node*, std::pair<std::shared_ptr<const Record>, std::vector<std::uint64_t>>> shared_;
};

}  // namespace

RandomClosure::RandomClosure(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  members_ = random_members(random, 0, true);
}

std::string RandomClosure::source() const {
  return R"(
    template <class T> __noinline__ void store(std::uint64_t* out, T value) {
      std::uint64_t& word = out[++out[0]];
      if constexpr (sizeof(T) == 8) word = __builtin_bit_cast(std::uint64_t, value);
      else if constexpr (sizeof(T) == 4) word = __builtin_bit_cast(std::uint32_t, value);
      else if constexpr (sizeof(T) == 2) word = std::uint16_t(value);
      else word = std::uint8_t(value);
    }
    void read_back(kiln::index, const auto& x, std::uint64_t* out) {
      const auto put = [out](auto value) { store(out, value); };
    )" + reading(members_, "x") +
         "}\n";
}

RandomClosure::Sample RandomClosure::sample(std::uint64_t shape, std::uint64_t round) const {
  Sampler sampler(shape, round);
  Record closure = sampler.record_of(members_, false);
  return {std::move(closure), std::move(sampler.expected)};
}

}  // namespace kiln::test

#pragma once

#include <kiln/kiln.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln::test {

/// The type of a random closure: its members, their folds and their places. The same seed gives the same one.
class RandomClosure {
 public:
  struct Node {
    enum class Kind : std::uint8_t { scalar, table, record, vector, optional, shared, variant };
    enum class Mark : std::uint8_t { none, fold, dynamic, place };

    Kind kind = Kind::record;
    Mark mark = Mark::none;
    Space space = Space::global;
    std::size_t leaf_type = 0;
    std::size_t length = 0;
    bool even = false;  ///< Its length, presence or folded value is the same in all the elements of a vector.
    std::uint64_t salt = 0;
    std::vector<Node> members{};
    std::vector<Node> other_members{};  ///< Of a variant's second alternative.
  };

  /// A value of the type, and the bits that `source` must read back from it.
  struct Sample {
    Record closure;
    std::vector<std::uint64_t> expected;
  };

  explicit RandomClosure(std::uint64_t seed);

  /// A kernel `read_back(index, closure, out)` that stores every length, presence and leaf.
  [[nodiscard]] std::string source() const;
  /// `shape` picks lengths, presence and folded values. Each `round` changes some of the other leaves.
  [[nodiscard]] Sample sample(std::uint64_t shape, std::uint64_t round) const;

 private:
  std::vector<Node> members_;
};

}  // namespace kiln::test

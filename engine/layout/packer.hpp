#pragma once

#include <kiln/buffer.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "engine/arguments/snapshot.hpp"
#include "engine/arguments/value.hpp"
#include "engine/layout/layout.hpp"
#include "engine/layout/private_arrays.hpp"

namespace kiln::layout {

/// The steps that fill one space from flattened arguments. `from` is a byte offset into the words, and `to` one into
/// the space. Copies and tables are sorted by `to`.
struct SpaceProgram {
  struct Copy {
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t bytes;
  };
  struct Table {
    const arguments::Snapshot* frozen;  ///< If null, the snapshot's address is the word at `word`.
    std::uint32_t word;
    std::uint32_t to;
    std::uint32_t bytes;

    [[nodiscard]] const arguments::Snapshot& snapshot(const detail::Word* words) const {
      return frozen != nullptr ? *frozen : *reinterpret_cast<const arguments::Snapshot*>(words[word]);
    }
  };
  /// A value that the signature fixes, such as a count.
  struct Literal {
    detail::Word value;
    std::uint32_t to;
    std::uint32_t bytes;
  };
  /// The address of a place in the closure's global storage.
  struct Pointer {
    std::uint32_t offset;
    std::uint32_t to;
  };

  std::size_t bytes = 0;
  std::vector<Copy> copies;
  std::vector<Table> tables;
  std::vector<Literal> literals;
  std::vector<Pointer> pointers;

  void write_literals(std::byte* image) const;
  void write_pointers(std::byte* image, const std::byte* global) const;
};

/// A pointer or span in a closure that isn't a Buffer of the launching device, and so must be checked.
struct ForeignAddress {
  const detail::Word* frozen;  ///< If null, the address is the word at `word`. A span's size follows.
  std::uint32_t word;
  std::uint32_t element_bytes;  ///< 0 for a bare pointer.
  detail::Domain domain;

  [[nodiscard]] bool is_span() const { return element_bytes != 0; }
  [[nodiscard]] const detail::Word* in(const detail::Word* words) const {
    return frozen != nullptr ? frozen : words + word;
  }
};

/// How to pack any flattened arguments that have one signature. Each mask has a word for each of theirs.
struct PackProgram {
  detail::Word serial = arguments::next_serial();  ///< Tells this program from every other.
  /// The mask of types, names, lengths and folded values.
  std::vector<detail::Word> signature;
  /// That mask, and the bits of the values that go to constant or global memory.
  std::vector<detail::Word> signature_and_spill;
  /// The mask of the pointers and spans among those values.
  std::vector<detail::Word> spilled_addresses;
  std::array<SpaceProgram, 3> spaces;
  std::vector<ForeignAddress> foreign;
  PrivateArrays private_arrays;
  /// For each of the layout's parts, the global bytes that its arrays point to.
  std::vector<std::size_t> pointed_bytes;

  [[nodiscard]] const SpaceProgram& of(Space space) const { return spaces[static_cast<std::size_t>(space)]; }
  [[nodiscard]] std::size_t spill_bytes() const { return of(Space::constant).bytes + of(Space::global).bytes; }
  /// Whether the spill has a large table that was last updated in this way.
  [[nodiscard]] bool spills_table(arguments::Snapshot::Update update, const detail::Word* words) const;
};

/// Buffers of the `trusted` domain need no check before a launch.
[[nodiscard]] PackProgram build_pack_program(const arguments::ValueTree& values, const Layout& layout,
                                             detail::Domain trusted);

/// Copies a few bytes faster than a call to memcpy would.
inline void copy_small(std::byte* to, const std::byte* from, std::size_t bytes) {
  switch (bytes) {
    case 4: std::memcpy(to, from, 4); break;
    case 8: std::memcpy(to, from, 8); break;
    case 16: std::memcpy(to, from, 16); break;
    default: std::memcpy(to, from, bytes);
  }
}

[[nodiscard]] inline bool same_small(const std::byte* one, const std::byte* other, std::size_t bytes) {
  switch (bytes) {
    case 4: return std::memcmp(one, other, 4) == 0;
    case 8: return std::memcmp(one, other, 8) == 0;
    case 16: return std::memcmp(one, other, 16) == 0;
    default: return std::memcmp(one, other, bytes) == 0;
  }
}

}  // namespace kiln::layout

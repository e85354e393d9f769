#pragma once

#include <kiln/buffer.hpp>
#include <kiln/detail/tokens.hpp>
#include <kiln/export.hpp>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace kiln::detail {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == sizeof(Word));

class ArgumentComparer;
class ArgumentWriter;

/// Writes the words of a type, with no value of it at hand.
using Describer = void (*)(ArgumentWriter&);

/// A smart pointer's object. The type tells an object from its first member, which has the same address.
struct Pointee {
  const void* address = nullptr;
  const void* type = nullptr;

  friend bool operator==(const Pointee&, const Pointee&) = default;
};

/// How deeply a value is nested, and the pointers that led to it. These find cycles and runaway recursion.
struct Scope {
  struct Link {
    Pointee pointee;
    const Link* outer;
  };

  int depth = 0;
  const Link* inside = nullptr;
};

/// The two kinds of word that are known only at run time.
enum class Role : bool {
  value,      ///< It can change, and the words after it still mean the same.
  structure,  ///< It decides what the words after it mean, as a count does.
};

/// Flattens a launch's arguments into words in the library's storage. Beside the words it writes the baseline that
/// an ArgumentComparer checks later launches against.
class KILN_API ArgumentWriter {
 public:
  /// Where the words of a shared_ptr's object begin, and the closure's size up to there.
  struct Start {
    std::size_t position = 0;
    std::size_t bytes = 0;
    std::size_t snapshot_bytes = 0;
  };

  ArgumentWriter(const ArgumentWriter&) = delete;
  ArgumentWriter& operator=(const ArgumentWriter&) = delete;

  /// Writes a fixed word: one that is the same whenever this code runs, such as a token or a member's name.
  void put(Word fixed);
  /// Writes a fixed word that holds the address of a constant.
  void put_constant_address(Word fixed);
  void put(Role role, Word word);
  /// Writes a word with a fixed low half, and a value in its high half.
  void put_halves(Word fixed, std::uint32_t value);
  /// Pads the last word with zeroes. The words before must tell how many bytes there are.
  void put_bytes(const void* bytes, std::size_t size, Role role = Role::value);
  /// Writes a large table's count, snapshot and version. The table may be a temporary, so it is read now.
  void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes);
  /// Returns zeroed memory in which to prepare the bytes of the next `put_bytes`.
  [[nodiscard]] std::byte* stage(std::size_t bytes);

  /// Ends a segment of the baseline: see argument_comparer.hpp.
  void end_segment();
  /// Runs `body` in a function and segments of its own. Without this, inlining a recursive type would never end.
  [[gnu::noinline]] void out_of_line(const std::invocable<ArgumentWriter&> auto& body) {
    end_segment();
    body(*this);
    end_segment();
  }

  [[nodiscard]] static constexpr bool has_mismatch() { return false; }

  /// Throws an Error that names the member being written.
  [[noreturn]] void refuse(Fault fault);

  /// Identifies the kernel that is being launched. It is 0 outside a launch.
  [[nodiscard]] Word kernel() const { return kernel_; }

  /// Keeps an object alive for a bound launch or a graph node. An ordinary launch doesn't pay for that.
  void retain(const std::shared_ptr<const Allocation>& buffer);
  void retain(const std::shared_ptr<const ArgumentWriter>& frozen);

  /// Counts bytes that are stored elsewhere, as a Frozen's are, towards the closure's size limit.
  void count_elsewhere(std::size_t bytes);

  /// If `remember` was given this object, writes a reference to its words and returns true.
  [[nodiscard]] bool put_repeat(Pointee pointee);
  [[nodiscard]] Start start() const;
  /// Whether the object just written is worth remembering. A small one is cheaper to write again than to look up.
  [[nodiscard]] bool worth_sharing(Start from);
  void remember(Pointee pointee, Start from, std::shared_ptr<const void> owner);

  /// Runs a rule on a default-constructed object, which may crash the rule. If it does, this writes `unknown`.
  void try_describe(Describer describer);

 protected:
  ArgumentWriter() = default;
  ~ArgumentWriter() = default;

  Word kernel_ = 0;
  bool has_pointees_ = false;  ///< `remember` has been called for these arguments.
  bool mismatch_ = false;      ///< A comparison has found that the arguments' structure isn't the baseline's.

 private:
  friend class ArgumentComparer;

  // The steps of a comparison that aren't inlined. Those that return a place in the baseline say where to go on.
  void change(Word* at, Word word);
  [[nodiscard]] Word* note_mismatch() noexcept;
  [[nodiscard]] Word* compare_bytes(Word* at, const void* bytes, std::size_t size);
  [[nodiscard]] Word* compare_snapshot(Word* at, const void* data, std::size_t count, std::size_t element_bytes);
  /// The objects that `remember` was given are numbered from 1. Any other gives 0.
  [[nodiscard]] Word number_of(Pointee pointee) const noexcept;
  [[noreturn]] void abandon_comparison();
};

}  // namespace kiln::detail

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

/// Writes the tokens of a type, with no value of it at hand.
using Describer = void (*)(ArgumentWriter&);

/// A smart pointer's object. The type tells an object from its first member.
struct Pointee {
  const void* address = nullptr;
  const void* type = nullptr;

  friend bool operator==(const Pointee&, const Pointee&) = default;
};

/// Where a walk stands: how deep, and inside which pointers.
struct Scope {
  struct Link {
    Pointee pointee;
    const Link* outer;
  };

  int depth = 0;
  const Link* inside = nullptr;
};

/// What a word that is known only at run time can decide.
enum class Role : bool {
  value,    ///< Nothing of the words after it.
  shaping,  ///< What they mean, as a count does.
};

/// Writes every word of a stream into the library's storage, and beside it the gist that a ArgumentComparer compares
/// with.
class KILN_API ArgumentWriter {
 public:
  /// Where a shared object's words began, and the walk's size until then.
  struct Start {
    std::size_t position = 0;
    std::size_t bytes = 0;
    std::size_t snapshot_bytes = 0;
  };

  ArgumentWriter(const ArgumentWriter&) = delete;
  ArgumentWriter& operator=(const ArgumentWriter&) = delete;

  /// A word that follows from the code which writes it: a token, or a member's name.
  void put(Word fixed);
  /// The same, for one that holds the address of a constant.
  void put_linked(Word fixed);
  void put(Role role, Word word);
  /// A fixed low half and a value.
  void put_halves(Word fixed, std::uint32_t value);
  /// Zeroes fill the last word. Their count must follow from the words before.
  void put_bytes(const void* bytes, std::size_t size, Role role = Role::value);
  /// Writes a large table's count, snapshot and version. The table may be a temporary, so it is read now.
  void put_snapshot(const void* data, std::size_t count, std::size_t element_bytes);
  /// Zeroes, in which to prepare the bytes of the next `put_bytes`.
  [[nodiscard]] std::byte* stage(std::size_t bytes);

  /// Ends a stretch of the gist: see ArgumentComparer.
  void end_segment();
  /// Runs `body` as stretches of its own, in a function of its own: types can hold themselves.
  [[gnu::noinline]] void apart(const std::invocable<ArgumentWriter&> auto& body) {
    end_segment();
    body(*this);
    end_segment();
  }

  [[nodiscard]] static constexpr bool is_lost() { return false; }

  /// Throws an Error with the path at which the walk stands.
  [[noreturn]] void refuse(Fault fault);

  /// Tells the kernel that is being launched from any other; 0 if none is.
  [[nodiscard]] Word kernel() const { return kernel_; }

  /// Bound launches and graph nodes keep what they use; an ordinary launch doesn't pay for that.
  void retain(const std::shared_ptr<const Allocation>& buffer);
  void retain(const std::shared_ptr<const ArgumentWriter>& frozen);

  /// Counts words that the stream only refers to towards the closure's limit.
  void count_elsewhere(std::size_t bytes);

  /// Refers back to an object that `remember` was given, if it was.
  [[nodiscard]] bool put_repeat(Pointee pointee);
  [[nodiscard]] Start start() const;
  /// A small object is cheaper to walk again than to look up.
  [[nodiscard]] bool worth_sharing(Start from);
  void remember(Pointee pointee, Start from, std::shared_ptr<const void> owner);

  /// Runs a rule on a default-constructed object, which the rule may not survive; writes `unknown` if it doesn't.
  void try_describe(Describer describer);

 protected:
  ArgumentWriter() = default;
  ~ArgumentWriter() = default;

  Word kernel_ = 0;
  bool has_shared_ = false;
  bool lost_ = false;  ///< A skim has found that the arguments' structure isn't the gist's.

 private:
  friend class ArgumentComparer;

  // A skim's slow steps. Those that return a place in the gist return where to go on.
  void change(Word* at, Word word) noexcept;
  [[nodiscard]] Word* lose_track() noexcept;
  [[nodiscard]] Word* skim_bytes(Word* at, const void* bytes, std::size_t size) noexcept;
  [[nodiscard]] Word* skim_snapshot(Word* at, const void* data, std::size_t count, std::size_t element_bytes);
  /// Counts from 1 the objects that `remember` was given; 0 for any other.
  [[nodiscard]] Word number_of(Pointee pointee) const noexcept;
  [[noreturn]] void abandon_skim();
};

}  // namespace kiln::detail

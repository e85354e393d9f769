#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::backend {

/// A variable that compiled code uses, and that belongs to the program and not to any one module.
struct Variable {
  /// A place in the initial value that holds an address.
  struct Pointer {
    std::uint64_t offset = 0;
    std::uint64_t target = 0;  ///< A position in the image's variables.
    std::uint64_t addend = 0;
  };

  std::string symbol;
  std::string key;  ///< The same in the code of every entry and variant.

  // Code for a CPU has the rest in its object file.
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
  bool constant = false;  ///< The module reads a copy of it in its own constant memory.
  std::string initial{};  ///< Its first bytes. The rest are zero.
  std::vector<Pointer> pointers{};
};

/// A symbol as the source would spell it.
[[nodiscard]] std::string demangled(std::string_view symbol);

/// Whether the symbol is data of kiln's or the compiler's own, of which each module can have its own copy.
[[nodiscard]] bool is_generated(std::string_view symbol);

/// Gives the variables of one image their keys.
class VariableKeys {
 public:
  /// `host_types` is the job's, and must outlive this.
  explicit VariableKeys(std::span<const std::string> host_types) : host_types_(host_types) {}

  /// A key leaves out what differs between variants: a mirror among a function's template arguments becomes its host
  /// type. `contents` stands for the size and the initial value, which may depend on a fold.
  [[nodiscard]] std::string next(std::string_view symbol, std::string_view contents);

 private:
  std::span<const std::string> host_types_;
  std::map<std::string, int> counts_;
};

}  // namespace kiln::backend

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/backends/variable.hpp"

// Finds the variables that PTX declares at file scope, and the instructions that name them. Every view points into the
// text that was read.
namespace kiln::cuda::ptx {

struct VariableDeclaration {
  enum class Linkage : std::uint8_t { internal, visible, weak, external };
  struct Address {
    std::string_view symbol;
    std::uint64_t offset = 0;
    std::uint64_t addend = 0;
    bool generic = false;
  };

  backend::Variable variable;  ///< Without its key and its pointers.
  Linkage linkage = Linkage::internal;
  std::vector<Address> addresses;  ///< In its initial value.
  std::string_view text;
  std::string_view initializer;  ///< From the "=" up to the semicolon.
};

struct VariableUse {
  enum class Kind : std::uint8_t {
    operand,
    generic_address,  ///< The operand of a `cvta.const`, which may be a register that holds only this address.
    debug_data,
  };

  Kind kind = Kind::operand;
  std::string_view symbol;
  std::string_view statement;
  std::string_view operand{};  ///< With any offset.
  std::int64_t offset = 0;
};

struct ModuleVariables {
  std::vector<VariableDeclaration> declarations;
  std::vector<VariableUse> uses;
};

/// Throws Error if the text ends within a declaration or a function.
[[nodiscard]] ModuleVariables read_variables(std::string_view ptx);

/// What follows the directives that must come first in a file of PTX.
[[nodiscard]] std::string_view body_of(std::string_view ptx);

}  // namespace kiln::cuda::ptx

#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/backends/cuda/ptx/budget.hpp"
#include "engine/backends/cuda/ptx/lexer.hpp"
#include "engine/backends/cuda/ptx/module.hpp"

namespace kiln::cuda::ptx {

/// The symbol table of one function's nested `{ }` blocks. Closed blocks are kept, since a branch may precede its
/// label.
class Scopes {
 public:
  [[nodiscard]] Index current() const { return current_; }
  [[nodiscard]] bool outermost() const { return current_ == 0; }

  void open() {
    require(++depth_ < max_depth);
    scopes_.push_back({current_, {}});
    current_ = count(scopes_) - 1;
  }
  void close() {
    --depth_;
    current_ = scopes_[current_].parent;
  }

  /// With a `range`, declares `name0`, `name1` and so on, with consecutive ids.
  void declare(std::string_view name, Operand operand, Index range = 0) {
    scopes_[current_].names[name] = {operand, range};
  }

  [[nodiscard]] std::optional<Operand> find(std::string_view name, Index scope) const {
    const std::string_view prefix = name.substr(0, name.find_last_not_of("0123456789") + 1);
    const std::int64_t number = to_number(name.substr(prefix.size())).value_or(-1);
    for (; scope != none; scope = scopes_[scope].parent) {
      const auto& names = scopes_[scope].names;
      if (const auto it = names.find(prefix); it != names.end() && number >= 0 && number < it->second.range) {
        return Operand{it->second.first.kind, it->second.first.id + static_cast<Index>(number)};
      }
      if (const auto it = names.find(name); it != names.end() && it->second.range == 0) return it->second.first;
    }
    return std::nullopt;
  }

 private:
  static constexpr int max_depth = 64;

  struct Declaration {
    Operand first;
    Index range = 0;
  };
  struct Scope {
    Index parent = none;
    std::unordered_map<std::string_view, Declaration> names;
  };

  std::vector<Scope> scopes_{1};
  Index current_ = 0;
  int depth_ = 0;
};

}  // namespace kiln::cuda::ptx

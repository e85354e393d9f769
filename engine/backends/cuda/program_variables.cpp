#include "engine/backends/cuda/program_variables.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "cache/digest.hpp"
#include "engine/backends/compiler.hpp"
#include "engine/backends/cuda/abi.hpp"
#include "engine/backends/cuda/ascii_names.hpp"
#include "engine/backends/cuda/ptx/variables.hpp"
#include "engine/backends/limits.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

using ptx::VariableDeclaration;
using ptx::VariableUse;
using Linkage = VariableDeclaration::Linkage;

/// One variable, which several files may declare.
struct PtxVariable {
  const VariableDeclaration* declaration = nullptr;  ///< Its definition, if any file has one.
  std::size_t file = 0;
  /// For each address in its initial value: null unless that is a variable's address in global or generic space.
  std::vector<PtxVariable*> targets{};
  std::vector<PtxVariable*> neighbours{};  ///< What it points to and what points to it, except for plain data.
  bool generated = false;
  bool used = false;
  bool stays = false;                     ///< It leads to or from an address that has a meaning only within the module.
  std::optional<std::size_t> position{};  ///< Among the program's variables.

  [[nodiscard]] bool is_defined() const { return declaration->linkage != Linkage::external; }
  /// Such data never changes, so the module keeps it, and the program has a copy if one of its variables points there.
  [[nodiscard]] bool is_plain_data() const { return generated && targets.empty(); }
  [[nodiscard]] bool is_moved() const { return position && !is_plain_data(); }
};

class VariableMover {
 public:
  VariableMover(std::span<std::string> files, bool with_machine_code, std::span<const std::string> host_types)
      : files_(files), with_machine_code_(with_machine_code), host_types_(host_types), names_(files.size()) {
    for (const std::string& file : files) modules_.push_back(ptx::read_variables(file));
  }

  [[nodiscard]] MovedVariables run() {
    match_declarations();
    follow_addresses();
    list_variables();
    if (constant_bytes() + result_.variables.size() * sizeof(void*) > backend::constant_bank_bytes)
      table_space_ = "global";
    std::vector<std::vector<Edit>> edits;
    edits.reserve(files_.size());
    for (std::size_t file = 0; file < files_.size(); ++file) edits.push_back(edits_of_uses(file));
    // A constant's initial value can't name a variable that has gone, nor may machine code use a stale copy of one.
    const auto needs_edit = [&](const backend::Variable& variable) {
      return with_machine_code_ || !variable.pointers.empty();
    };
    result_.rewritten = std::ranges::any_of(result_.variables, needs_edit) ||
                        std::ranges::any_of(edits, [](const auto& some) { return !some.empty(); });
    for (std::size_t file = 0; file < files_.size() && result_.rewritten; ++file) {
      edit_declarations(file, edits[file]);
      files_[file] = edited(files_[file], std::move(edits[file]));
    }
    return std::move(result_);
  }

 private:
  struct Edit {
    std::string_view old;
    std::string text;
  };
  using ByName = std::unordered_map<std::string_view, PtxVariable*>;

  void match_declarations() {
    ByName linked;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      for (const VariableDeclaration& declared : modules_[file].declarations) {
        const std::string& symbol = declared.variable.symbol;
        PtxVariable*& variable = (declared.linkage == Linkage::internal ? names_[file] : linked)[symbol];
        if (variable == nullptr) variable = &variables_.emplace_back(&declared, file);
        const Linkage known = variable->declaration->linkage;
        // A second definition stays, so that the linker reports it.
        variable->stays |= variable->file != file && known == Linkage::visible && declared.linkage == known;
        if (known == Linkage::external || declared.linkage == Linkage::visible) {
          variable->declaration = &declared;
          variable->file = file;
        }
        names_[file][symbol] = variable;
      }
      for (const VariableUse& use : modules_[file].uses)
        names_[file].at(use.symbol)->used |= use.kind != VariableUse::Kind::debug_data;
    }
  }

  /// Sets a flag in all that can be reached from the variables that have it.
  void spread(bool PtxVariable::* flag, std::vector<PtxVariable*> PtxVariable::* edges) {
    std::vector<PtxVariable*> pending;
    for (PtxVariable& variable : variables_) {
      if (variable.*flag) pending.push_back(&variable);
    }
    while (!pending.empty()) {
      const PtxVariable* from = pending.back();
      pending.pop_back();
      for (PtxVariable* to : from->*edges) {
        if (to != nullptr && !std::exchange(to->*flag, true)) pending.push_back(to);
      }
    }
  }

  void follow_addresses() {
    for (PtxVariable& variable : variables_) {
      const VariableDeclaration& declared = *variable.declaration;
      variable.used |= with_machine_code_ && declared.linkage != Linkage::internal;
      variable.generated = backend::is_generated(declared.variable.symbol);
      for (const VariableDeclaration::Address& address : declared.addresses) {
        const auto found = names_[variable.file].find(address.symbol);
        PtxVariable* const target = found == names_[variable.file].end() ? nullptr : found->second;
        variable.targets.push_back(target);
        variable.stays |=
            target == nullptr || !target->is_defined() || (target->declaration->variable.constant && !address.generic);
      }
    }
    spread(&PtxVariable::used, &PtxVariable::targets);
    for (PtxVariable& variable : variables_) {
      for (PtxVariable* target : variable.targets) {
        if (!variable.used || target == nullptr || target->is_plain_data()) continue;
        variable.neighbours.push_back(target);
        target->neighbours.push_back(&variable);
      }
    }
    spread(&PtxVariable::stays, &PtxVariable::neighbours);
  }

  void list_variables() {
    std::vector<PtxVariable*> listed;
    const auto list = [&](PtxVariable& variable) {
      if (variable.position) return;
      variable.position = listed.size();
      listed.push_back(&variable);
    };
    for (PtxVariable& variable : variables_) {
      const std::string& symbol = variable.declaration->variable.symbol;
      if (!variable.used || variable.is_plain_data()) continue;
      if (!variable.is_defined()) {
        result_.undefined.push_back(symbol);
      } else if (!variable.stays) {
        list(variable);
        for (PtxVariable* target : variable.targets) list(*target);
      } else if (!variable.generated) {
        result_.log +=
            concat("warning: each module has its own copy of ", with_original_names(backend::demangled(symbol)),
                   ", since it is tied to the address of a function [", backend::differs_from_nvcc, "]\n");
      }
    }
    backend::VariableKeys keys(host_types_);
    for (const PtxVariable* each : listed) {
      const VariableDeclaration& declared = *each->declaration;
      backend::Variable& variable = result_.variables.emplace_back(declared.variable);
      std::string contents = concat(variable.bytes, ' ', variable.constant, ' ', variable.initial);
      for (std::size_t i = 0; i < each->targets.size(); ++i) {
        const backend::Variable& target = each->targets[i]->declaration->variable;
        variable.pointers.push_back(
            {declared.addresses[i].offset, each->targets[i]->position.value_or(0), declared.addresses[i].addend});
        contents += concat(declared.addresses[i].addend,
                           backend::VariableKeys(host_types_).next(target.symbol, target.initial));
      }
      if (declared.linkage == Linkage::internal) contents += concat(" in ", each->file);
      variable.key = keys.next(variable.symbol, cache::Digest::of(contents).hex());
    }
  }

  /// At most how much constant memory the module needs without its table of addresses.
  [[nodiscard]] std::uint64_t constant_bytes() const {
    std::uint64_t bytes = 0;
    for (const PtxVariable& each : variables_) {
      const backend::Variable& variable = each.declaration->variable;
      if (variable.constant && !is_removed(each)) bytes += variable.bytes + variable.alignment + sizeof(void*);
    }
    return bytes;
  }

  [[nodiscard]] std::vector<Edit> edits_of_uses(std::size_t file) const {
    // An address that goes back to constant space must be the module's own.
    const bool converts_back = files_[file].find("cvta.to.const") != npos;
    std::vector<Edit> edits;
    for (const VariableUse& use : modules_[file].uses) {
      const PtxVariable& variable = *names_[file].at(use.symbol);
      if (!variable.is_moved() || use.kind == VariableUse::Kind::debug_data) continue;
      const bool constant = variable.declaration->variable.constant;
      if (constant && (use.kind != VariableUse::Kind::generic_address || converts_back)) continue;
      const std::string address = concat("%__kiln_address", edits.size());
      edits.push_back(
          {use.statement.substr(0, 0),
           concat("{ .reg .b64 ", address, "; ld.", table_space_, ".u64 ", address, ", [", addresses_symbol, '+',
                  variable.position.value_or(0) * sizeof(void*), "]; ",
                  use.offset == 0 ? "" : concat("add.s64 ", address, ", ", address, ", ", use.offset, "; "))});
      if (constant) edits.push_back({use.statement.substr(use.statement.find("cvta.const"), 10), "cvta.global"});
      edits.push_back({use.operand, address});
      edits.push_back({use.statement.substr(use.statement.size()), " }"});
    }
    return edits;
  }

  /// What nothing uses goes too, since it would take memory in each module, and may point to what has moved.
  [[nodiscard]] bool is_removed(const PtxVariable& variable) const {
    if (variable.is_plain_data() || !variable.is_defined()) return false;
    return variable.is_moved() ? !variable.declaration->variable.constant : !variable.used;
  }

  void edit_declarations(std::size_t file, std::vector<Edit>& edits) const {
    for (const VariableDeclaration& declared : modules_[file].declarations) {
      const PtxVariable& variable = *names_[file].at(declared.variable.symbol);
      if (is_removed(variable)) {
        edits.push_back({declared.text, ""});
      } else if (variable.is_moved() && !declared.addresses.empty()) {
        edits.push_back({declared.initializer, ""});
      }
    }
    for (const VariableUse& use : modules_[file].uses) {
      if (use.kind == VariableUse::Kind::debug_data && is_removed(*names_[file].at(use.symbol)))
        edits.push_back({use.operand, "0"});
    }
    edits.push_back({ptx::body_of(files_[file]).substr(0, 0),
                     concat(file == 0 ? "\n.visible" : "\n.extern", " .", table_space_, " .align 8 .u64 ",
                            addresses_symbol, '[', result_.variables.size(), "];\n")});
  }

  [[nodiscard]] static std::string edited(std::string_view text, std::vector<Edit> edits) {
    std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return std::pair(edit.old.data(), edit.old.size()); });
    std::string result;
    std::size_t done = 0;
    for (const Edit& edit : edits) {
      const auto at = static_cast<std::size_t>(edit.old.data() - text.data());
      result.append(text, done, at - done).append(edit.text);
      done = at + edit.old.size();
    }
    return result.append(text, done);
  }

  std::span<std::string> files_;
  bool with_machine_code_;
  std::span<const std::string> host_types_;
  std::vector<ptx::ModuleVariables> modules_;
  std::deque<PtxVariable> variables_;
  std::vector<ByName> names_;               ///< For each file.
  std::string_view table_space_ = "const";  ///< Where the table of addresses lies.
  MovedVariables result_;
};

}  // namespace

MovedVariables move_variables_to_program(std::span<std::string> files, bool with_machine_code,
                                         std::span<const std::string> host_types) {
  return VariableMover(files, with_machine_code, host_types).run();
}

}  // namespace kiln::cuda

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/compiler.hpp"

// The interface between libkiln and the plug-in that holds Clang, ORC and oneTBB. Neither links the other.
namespace kiln::cpu {

/// Increase this with any change to this file, or to the types it names.
inline constexpr std::uint32_t plugin_version = 4;

/// By symbol.
using Addresses = std::map<std::string, void*>;

/// An object file in executable memory, which is freed when this is destroyed.
class LoadedCode {
 public:
  virtual ~LoadedCode() = default;

  /// Returns the symbol's address, or null if the object file doesn't define it.
  [[nodiscard]] virtual void* find(const std::string& symbol) = 0;
};

/// Work that is split into numbered pieces, which may run in any order and in parallel. A `slot` is a small number
/// that differs between all the threads that run pieces at the same time.
class Pieces {
 public:
  virtual void run(std::int64_t first, std::int64_t last, int slot) noexcept = 0;

 protected:
  ~Pieces() = default;
};

/// The start of a job's source, which is the same in other jobs with this key. If it has any bytes, it is precompiled.
struct Head {
  std::size_t bytes = 0;
  std::string key{};
};

/// Any thread may call any member. Failures throw std::runtime_error.
class Plugin {
 public:
  [[nodiscard]] virtual const std::string& target() const = 0;
  [[nodiscard]] virtual const std::string& identity() const = 0;
  [[nodiscard]] virtual backend::CompileResult compile(const backend::CompileJob& job, const Head& head) const = 0;
  /// The demangled symbols that the object file uses, and that neither it nor a system library defines.
  [[nodiscard]] virtual std::vector<std::string> undefined_symbols(const std::string& object) const = 0;
  /// `replaced` gives addresses to use in place of the object file's own weak symbols.
  [[nodiscard]] virtual std::unique_ptr<LoadedCode> load(const std::string& object,
                                                         const Addresses& replaced) const = 0;

  /// When this thread calls `run_parallel`, every slot is less than this number.
  [[nodiscard]] virtual int slots() const = 0;
  /// Returns when the calling thread and oneTBB's workers have run the pieces from `first` up to `last`.
  virtual void run_parallel(Pieces& pieces, std::int64_t first, std::int64_t last) const = 0;

 protected:
  ~Plugin() = default;
};

/// The only function that the plug-in exports. It returns null unless `version` is the plug-in's own.
using OpenPlugin = const Plugin*(std::uint32_t version);
inline constexpr const char* open_plugin_symbol = "kiln_cpu_plugin";

}  // namespace kiln::cpu

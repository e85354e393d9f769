#pragma once

#include <functional>
#include <list>

#include "engine/compile/manifest.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::compile {

/// The last few variants that an engine obtained, without their code. They let the log explain a compile when the disk
/// cache is off, full or unwritable. Any thread may use it.
class RecentVariants {
 public:
  void note(const CompileRequest& request, const backend::Compiler& compiler);
  [[nodiscard]] bool has(const CompileRequest& request, const backend::Compiler& compiler) const;
  /// Visits the variants of every kernel that has the request's entry name, the newest first.
  void for_each_with_same_name(const CompileRequest& request, const std::function<void(const Manifest&)>& visit) const;

 private:
  struct Noted {
    cache::Key key;
    Manifest manifest;
  };

  mutable Mutex mutex_;
  std::list<Noted> noted_;
};

}  // namespace kiln::compile

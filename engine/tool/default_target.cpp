#include "engine/tool/default_target.hpp"

#include <kiln/engine.hpp>
#include <kiln/error.hpp>

#include "engine/tool/workers.hpp"

namespace kiln::tool {

std::string default_target() {
  std::string target;
  // In a process of its own, since the driver's threads must not be there at a fork.
  run_in_processes(
      1, 1,
      [](std::size_t /*job*/) {
        try {
          return Engine({.disk_cache = false}).device().target();
        } catch (const Error&) {
          return std::string();
        }
      },
      [&](std::size_t /*job*/, const JobEnd& end) {
        if (end.crashed || end.text.empty())
          throw Error("this machine's device can't be opened. Name a target with --arch");
        target = end.text;
      });
  return target;
}

}  // namespace kiln::tool

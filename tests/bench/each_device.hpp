#pragma once

#include <concepts>
#include <optional>
#include <string>

#include "tests/bench/harness/bench.hpp"

namespace kiln::bench {

/// Calls `body(engine, device, "GPU" or "CPU")` for each back end that is present. Throws Skipped if none is.
void on_each_device(Session& session, std::invocable<const Engine&, const Device&, const std::string&> auto body) {
  const Engine engine = session.engine();
  bool ran = false;
  for (const auto& [name, label] : {std::pair("cuda", "GPU"), std::pair("cpu", "CPU")}) {
    std::optional<Device> device;
    try {
      device = session.device(engine, name);
    } catch (const Skipped& skipped) {
      session.note(std::string("skipped on the ") + label + ": " + skipped.what());
      continue;
    }
    body(engine, *device, label);
    ran = true;
  }
  if (!ran) throw Skipped("no back end can run a kernel");
}

}  // namespace kiln::bench

#pragma once

#include <kiln/kiln.hpp>

#include <concepts>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {

/// Calls `body(engine, device, stream)`, the names that the manual's fragments take for granted, on each back end.
void as_in_the_manual(std::invocable<const Engine&, const Device&, const Stream&> auto body) {
  on_each_device([&](const Engine& engine, const Device& device) { body(engine, device, device.stream()); });
}

}  // namespace kiln::test

using kiln::test::as_in_the_manual;

#pragma once

#include <kiln/device.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace kiln::soak {

inline constexpr std::int64_t mebibyte = 1 << 20;

/// One kind of memory in use.
struct Reading {
  std::string name;
  std::int64_t bytes = 0;
  std::int64_t noise = 0;  ///< How far it may move with nothing leaking.
};

/// Reads the same kinds of memory, in the same order, at each call. The device must be idle.
[[nodiscard]] std::vector<Reading> read_memory(const Device& device);

}  // namespace kiln::soak

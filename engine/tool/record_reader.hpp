#pragma once

#include <cstddef>
#include <functional>
#include <streambuf>
#include <string>

#include "engine/compile/record.hpp"

namespace kiln::tool {

/// Both are given the line's number, counted from 1.
struct RecordHandler {
  std::function<void(std::size_t, compile::RecordedVariant)> variant;
  std::function<void(std::size_t, const std::string&)> bad_line;
};

/// Reads a record file as kiln wrote it, or as an editor saved it again. A bad line doesn't stop it, and an oversized
/// line is never held in memory beyond the limit.
void read_record(std::streambuf& input, const RecordHandler& handler);

}  // namespace kiln::tool

#include <sstream>

#include "engine/tool/record_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

/// Reads a record file, and returns each of its good lines as kiln would write it.
[[nodiscard]] std::string rewritten(const std::string& record) {
  std::stringbuf input(record);
  std::string lines;
  std::size_t last = 0;
  const auto reach = [&](std::size_t line) {
    kiln::fuzz::require(std::exchange(last, line) < line, "a line is reported once");
  };
  kiln::tool::read_record(input, {.variant =
                                      [&](std::size_t line, const kiln::compile::RecordedVariant& variant) {
                                        reach(line);
                                        lines += kiln::compile::record_line(variant) + '\n';
                                      },
                                  .bad_line = [&](std::size_t line, const std::string& /*why*/) { reach(line); }});
  return lines;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  const std::string lines = rewritten(input);
  kiln::fuzz::require(rewritten(lines) == lines, "what is written is read back");

  // Any bytes may be a source or a path.
  kiln::compile::RecordedVariant variant;
  variant.text.source = input;
  const std::string line = kiln::compile::record_line(variant) + '\n';
  kiln::fuzz::require(rewritten(line) == line, "any bytes survive as text");
  return 0;
}

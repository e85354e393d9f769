#include "engine/backends/cuda/nvrtc_log.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

/// What lies between the first `open` and the next `close`; empty if there is no `open`.
[[nodiscard]] std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const std::size_t at = text.find(open);
  if (at == npos) return {};
  text.remove_prefix(at + open.size());
  return text.substr(0, text.find(close));
}

[[nodiscard]] std::uint64_t to_number(std::string_view digits, int base = 10) {
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  return number;
}

[[nodiscard]] std::uint64_t number_before(std::string_view text, std::string_view unit) {
  const std::size_t end = text.find(unit);
  if (end == npos) return 0;
  text = text.substr(0, end);
  return to_number(text.substr(text.rfind(' ') + 1));
}

}  // namespace

void read_resources(std::string_view log, std::string_view symbol, backend::Image& image) {
  // The linker's report counts the functions of other files too.
  if (const std::string_view linked = between(log, concat("Function properties for '", symbol, "':\n"), "\n");
      !linked.empty()) {
    image.registers = static_cast<std::uint32_t>(number_before(linked, " registers"));
    image.shared_bytes = number_before(linked, " bytes smem");
    image.local_bytes = number_before(linked, " stack");
    return;
  }
  const std::string_view report = between(log, concat("Function properties for ", symbol, '\n'), "Function properties");
  image.registers = static_cast<std::uint32_t>(number_before(report, " registers"));
  image.shared_bytes = number_before(report, " bytes smem");
  image.local_bytes =
      std::max(number_before(report, " bytes stack frame"), number_before(report, " bytes cumulative stack size"));
}

std::uint64_t register_spill_bytes(std::string_view log) {
  constexpr std::string_view unit = " bytes spill stores";
  std::uint64_t bytes = 0;
  for (std::size_t at = log.find(unit); at != npos; at = log.find(unit)) {
    bytes += number_before(log, unit);
    log.remove_prefix(at + unit.size());
  }
  return bytes;
}

std::string without_assembler_output(std::string_view log) {
  return std::string(log.substr(0, concat('\n', log).find("\nptxas ")));
}

std::string undefined_symbol_error(std::string_view symbol) {
  return concat("error: ", backend::demangled(symbol),
                " is used but defined nowhere: define it in the kernel's source, or in a file to link with\n");
}

std::string in_compiler_terms(std::string_view log, std::span<const backend::Variable> moved) {
  std::string reworded;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    const std::string_view words = line.substr(std::min(line.find(": "), line.size()));
    const std::string_view symbol = between(line, "'", "'");
    if (words.starts_with(": Undefined reference")) {
      reworded += std::ranges::count(moved, symbol, &backend::Variable::symbol) == 0
                      ? undefined_symbol_error(symbol)
                      : concat("error: the machine code in ", between(line, "' in '", "'"),
                               " can't reach the program's variable ", backend::demangled(symbol),
                               ": link that file as source, PTX or LTO-IR\n");
    } else if (line.starts_with("info ") || words.find("too much global constant data") != npos) {
      reworded += concat(line.starts_with("ptxas ") ? "" : "ptxas ", line, '\n');
    } else if (line.starts_with("error ") || line.starts_with("fatal ") || line.starts_with("ERROR") ||
               line.starts_with("warning ")) {
      if (words != ": finish") {
        reworded +=
            concat(line.starts_with('w') ? "warning" : "error",
                   symbol.empty() ? std::string(words) : replace_all(words, symbol, backend::demangled(symbol)), '\n');
      }
    } else if (!line.empty()) {
      reworded += concat(line, '\n');
    }
  }
  return reworded;
}

void read_diagnostics(std::string_view log, backend::CompileResult& result) {
  bool in_report = false;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    // Any other line may hold the user's own words, so only those of ptxas are dropped or reworded.
    const bool follows_report = std::exchange(in_report, line.starts_with("ptxas info    : "));
    if (in_report || (follows_report && line.ends_with(" bytes spill loads"))) continue;
    const std::string_view from_ptxas = line.starts_with("ptxas ") ? line : "";
    if (const std::string_view name = between(from_ptxas, "Unresolved extern function '", "'"); !name.empty()) {
      result.log += concat(
          "error: the function ", backend::demangled(name),
          " is called but defined nowhere: define it in the kernel's source, in a header or in a file to link with\n");
      continue;
    }
    result.log += concat(line, '\n');
    if (result.image || line.starts_with(' ')) continue;
    if (const std::string_view used = between(from_ptxas, "too much global constant data (0x", " "); !used.empty()) {
      result.constant_excess = to_number(used, 16) - to_number(between(line, "bytes, 0x", " "), 16);
    }
    for (const char* failure : {"error: cannot open source file \"", "error: could not open source file \""}) {
      if (result.missing_header.empty()) result.missing_header = between(line, failure, "\"");
    }
  }
}

}  // namespace kiln::cuda

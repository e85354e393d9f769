#include "engine/backends/cuda/nvrtc_options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

/// The short names that aren't just the long name with one dash.
constexpr std::array<std::pair<std::string_view, std::string_view>, 16> long_names{{
    {"arch", "gpu-architecture"},
    {"brief-diag", "brief-diagnostics"},
    {"dc", "device-c"},
    {"default-device", "device-as-default-execution-space"},
    {"dlto", "dlink-time-opt"},
    {"dw", "device-w"},
    {"err-no", "display-error-number"},
    {"ewp", "extensible-whole-program"},
    {"G", "device-debug"},
    {"jtd", "jump-table-density"},
    {"lineinfo", "generate-line-info"},
    {"no-err-no", "no-display-error-number"},
    {"Ofc", "Ofast-compile"},
    {"rdc", "relocatable-device-code"},
    {"w", "disable-warnings"},
    {"Xptxas", "ptxas-options"},
}};

struct Option {
  std::string_view name;  ///< The long one, without dashes.
  std::string_view value;
  std::span<const std::string> strings;  ///< Two if the value is a string of its own.
};

[[nodiscard]] std::vector<Option> parse_options(std::span<const std::string> strings) {
  std::vector<Option> options;
  while (!strings.empty()) {
    std::string_view text = strings.front();
    text.remove_prefix(std::min(text.find_first_not_of("- "), text.size()));
    Option option{text.substr(0, text.find_first_of("= ")), {}, strings.first(1)};
    text.remove_prefix(option.name.size());
    option.value = text.substr(std::min(text.find_first_not_of("= "), text.size()));
    for (const auto& [short_name, long_name] : long_names) {
      if (option.name == short_name) option.name = long_name;
    }
    if (text.empty() && strings.size() > 1 && (option.name == "ptxas-options" || strings[1].find('-') > 1)) {
      option.value = strings[1];
      option.strings = strings.first(2);
    }
    options.push_back(option);
    strings = strings.subspan(option.strings.size());
  }
  return options;
}

[[nodiscard]] bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Machine code runs on later GPUs of the same major version, unless it is for one GPU alone, as sm_90a is.
[[nodiscard]] bool runs_on(std::string_view wanted, int arch, bool as_ptx) {
  if (!wanted.starts_with("sm_")) return false;
  int number = 0;
  std::from_chars(wanted.data() + 3, wanted.data() + wanted.size(), number);
  if (wanted.ends_with('a')) return number == arch;
  return number <= arch && (as_ptx || number / 10 == arch / 10);
}

[[nodiscard]] bool changes_assembler_output(std::string_view flags) {
  const std::string words = concat(' ', replace_all(replace_all(flags, ",", " "), "=", " "), ' ');
  return std::ranges::any_of(std::array{" -c ", " --compile-only ", " -arch ", " --gpu-name "},
                             [&](const char* flag) { return words.find(flag) != npos; });
}

/// Empty if the option can be honoured.
[[nodiscard]] std::string why_refused(const Option& option, int arch, bool as_ptx) {
  const auto& [name, value, strings] = option;
  if (name == "std" && !value.starts_with("c++2")) return "kernels are compiled as C++20";
  if (name == "gpu-architecture" && !runs_on(value, arch, as_ptx)) {
    return concat("it gives no machine code that runs on sm_", arch);
  }
  if (is_one_of(name, {"device-c", "dlink-time-opt", "optix-ir", "fdevice-syntax-only"}) ||
      (name == "relocatable-device-code" && value == "true") ||
      (name == "ptxas-options" && changes_assembler_output(value))) {
    return "it changes the kind of output, and a launch needs a whole program in machine code";
  }
  if (name == "device-as-default-execution-space" && !value.empty()) return "all of a kernel's source is device code";
  const std::string_view undefined = name.starts_with('U') && name.size() > 1 ? name.substr(1) : value;
  if ((name.starts_with('U') || name == "undefine-macro") &&
      is_one_of(undefined, {"__CUDACC_RTC__", "__CUDA_ARCH__"})) {
    return "kiln's own headers need that macro";
  }
  return "";
}

}  // namespace

std::string refused_options(std::span<const std::string> options, int arch, bool as_ptx) {
  std::string errors;
  for (const Option& option : parse_options(options)) {
    if (const std::string reason = why_refused(option, arch, as_ptx); !reason.empty()) {
      errors += concat("error: the option ", in_quotes(join(option.strings, " ")), " can't be used: ", reason,
                       ". Remove it\n");
    }
  }
  return errors;
}

std::vector<std::string> without_repeats(std::span<const std::string> options) {
  const std::vector<Option> parsed = parse_options(options);
  std::vector<std::string> kept;
  for (auto option = parsed.begin(); option != parsed.end(); ++option) {
    const std::string_view name = option->name;
    const bool adds_up = name.starts_with("diag-") || name.starts_with('I') || name.starts_with('D') ||
                         name.starts_with('U') || is_one_of(name, {"ptxas-options", "define-macro", "undefine-macro"});
    if (adds_up || std::ranges::count(option + 1, parsed.end(), name, &Option::name) == 0) {
      kept.insert(kept.end(), option->strings.begin(), option->strings.end());
    }
  }
  return kept;
}

}  // namespace kiln::cuda

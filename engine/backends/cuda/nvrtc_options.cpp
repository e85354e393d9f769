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

/// Machine code runs on later GPUs of the same major version, unless it is for one GPU alone, as sm_90a is. PTX
/// for a virtual architecture can be assembled for any later one.
[[nodiscard]] bool runs_on(std::string_view wanted, int arch, bool as_ptx) {
  const bool is_virtual = wanted.starts_with("compute_");
  if (!wanted.starts_with("sm_") && !is_virtual) return false;
  int number = 0;
  std::from_chars(wanted.data() + wanted.find('_') + 1, wanted.data() + wanted.size(), number);
  if (wanted.ends_with('a')) return number == arch;
  return number <= arch && (as_ptx || (is_virtual && !wanted.ends_with('f')) || number / 10 == arch / 10);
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
  if (is_one_of(name, {"optix-ir", "fdevice-syntax-only"}) ||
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

[[nodiscard]] bool chooses_linking(const Option& option) {
  return is_one_of(option.name,
                   {"device-c", "device-w", "relocatable-device-code", "dlink-time-opt", "extensible-whole-program"});
}

}  // namespace

bool skips_optimizations(std::span<const std::string> options) {
  return std::ranges::any_of(parse_options(options), [](const Option& option) {
    return is_one_of(option.name, {"device-debug", "Ofast-compile"});
  });
}

bool is_relocatable(std::span<const std::string> options) {
  return std::ranges::any_of(parse_options(options), [](const Option& option) {
    return is_one_of(option.name, {"device-c", "dlink-time-opt"}) ||
           (option.name == "relocatable-device-code" && option.value == "true");
  });
}

bool asks_for_lto(std::span<const std::string> options) {
  return std::ranges::count(parse_options(options), "dlink-time-opt", &Option::name) != 0;
}

std::vector<std::string> relocatable_options(std::span<const std::string> options, bool lto) {
  std::vector<std::string> kept;
  for (const Option& option : parse_options(options)) {
    if (!chooses_linking(option)) kept.insert(kept.end(), option.strings.begin(), option.strings.end());
  }
  kept.emplace_back("--relocatable-device-code=true");
  if (lto) kept.emplace_back("--dlink-time-opt");
  return kept;
}

bool asks_for_ptx(std::span<const std::string> options) {
  bool is_virtual = false;
  for (const Option& option : parse_options(options)) {
    if (option.name == "gpu-architecture") is_virtual = option.value.starts_with("compute_");
  }
  return is_virtual;
}

std::vector<std::string> with_real_arch(std::span<const std::string> options, std::string_view arch) {
  std::vector<std::string> kept;
  for (const auto& [name, value, strings] : parse_options(options)) {
    if (name != "gpu-architecture" || !value.starts_with("compute_")) {
      kept.insert(kept.end(), strings.begin(), strings.end());
    } else if (value.ends_with('a') || value.ends_with('f')) {
      kept.push_back(concat("--gpu-architecture=sm", value.substr(value.find('_'))));
    } else {
      kept.push_back(concat("--gpu-architecture=", arch));
    }
  }
  return kept;
}

std::vector<std::string> assembler_options(std::span<const std::string> options) {
  std::vector<std::string> kept;
  for (const auto& [name, value, strings] : parse_options(options)) {
    if (is_one_of(name, {"gpu-architecture", "ptxas-options", "maxrregcount", "fmad", "Ofast-compile", "no-cache",
                         "minimal", "disable-warnings", "extensible-whole-program"})) {
      kept.insert(kept.end(), strings.begin(), strings.end());
    } else if (is_one_of(name, {"generate-line-info", "device-debug"})) {
      kept.push_back(concat("--ptxas-options=--", name));
    }
  }
  return kept;
}

std::vector<std::string> linker_options(std::span<const std::string> options) {
  std::vector<std::string> kept{"-verbose"};
  for (const auto& [name, value, strings] : parse_options(options)) {
    const char* const flag = value == "true" ? "=1" : "=0";
    if (name == "gpu-architecture") kept.push_back(concat("-arch=", value));
    if (name == "maxrregcount") kept.push_back(concat("-maxrregcount=", value));
    if (name == "no-cache") kept.emplace_back("-no-cache");
    if (name == "generate-line-info") kept.emplace_back("-lineinfo");
    if (name == "device-debug") kept.emplace_back("-g");
    if (name == "fmad") kept.push_back(concat("-fma", flag));
    if (is_one_of(name, {"ftz", "prec-div", "prec-sqrt"})) kept.push_back(concat('-', name, flag));
    if (name == "ptxas-options") kept.push_back(concat("-Xptxas=", replace_all(value, " ", ",")));
  }
  return kept;
}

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

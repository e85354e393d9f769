#include <kiln/error.hpp>

#include <set>
#include <utility>

#include "engine/backends/cpu/cpu_device.hpp"
#include "engine/backends/cpu/plugin_loader.hpp"
#include "engine/backends/workspace.hpp"
#include "engine/source/identifiers.hpp"
#include "engine/support/process/toolchain_call.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

constexpr std::string_view prelude_text =
    "#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"\n"
    "#line 1 \"kiln/cpu/abi.hpp\"\n"
#include "embedded/abi.hpp.inc"
    "#line 1 \"kiln/cpu/demand.hpp\"\n"
#include "embedded/demand.hpp.inc"
    "#line 1 \"kiln/cpu/standard.hpp\"\n"
#include "embedded/standard.hpp.inc"
    "#line 1 \"kiln/cpu/math.hpp\"\n"
#include "embedded/math.hpp.inc"
    "#line 1 \"kiln/cpu/cuda.hpp\"\n"
#include "embedded/cuda.hpp.inc"
    "#line 1 \"kiln/cpu/atomics.hpp\"\n"
#include "embedded/atomics.hpp.inc"
    "#line 1 \"kiln/cpu/iterations.hpp\"\n"
#include "embedded/iterations.hpp.inc"
    "#pragma clang diagnostic pop\n";

/// The header that tells the prelude which of its parts to declare. prelude/demand.hpp explains how.
[[nodiscard]] backend::SourceFile used_names_header(const backend::CompileJob& job) {
  std::string_view after_prelude = job.source;
  if (const std::size_t at = after_prelude.find(prelude_text); at != std::string_view::npos) {
    after_prelude.remove_prefix(at + prelude_text.size());
  }
  source::Identifiers identifiers(after_prelude);
  for (const backend::SourceFile& header : job.headers) identifiers.add(header.text);
  for (const std::string& option : job.options) identifiers.add(option);
  // Pasted tokens may spell any name that the prelude has.
  if (identifiers.pastes_tokens()) identifiers.add(prelude_text);

  std::set<std::string_view> names;
  for (const auto& [name, use] : identifiers.all()) {
    names.insert(name);
    if (name.ends_with('f')) names.insert(name.substr(0, name.size() - 1));
    if (name.starts_with("make_")) names.insert(name.substr(name.find('_') + 1));
  }
  backend::SourceFile header{"__kiln_names", "#pragma clang system_header\n"};
  for (const std::string_view name : names) header.text += concat("#define __kiln_uses_", name, " ,\n");
  return header;
}

class CpuCompiler final : public backend::Compiler {
 public:
  explicit CpuCompiler(FoundPlugin found)
      : plugin_(found.plugin),
        remedy_(std::move(found.remedy)),
        target_(plugin_ != nullptr ? plugin_->target() : "cpu") {}

  [[nodiscard]] const std::string& target() const override { return target_; }
  [[nodiscard]] std::string remedy() const override { return remedy_; }
  [[nodiscard]] std::size_t max_param_bytes() const override { return backend::param_space_bytes; }
  [[nodiscard]] std::string_view prelude() const override { return prelude_text; }
  [[nodiscard]] std::string line_info_option() const override { return "-gline-tables-only"; }
  [[nodiscard]] std::string_view workspace_prelude() const override {
    return
#include "embedded/workspace.hpp.inc"
        ;
  }

  [[nodiscard]] std::optional<std::string> identity() const override {
    return plugin_ != nullptr ? std::optional(plugin_->identity()) : std::nullopt;
  }

  // Only the closure's bytes are declared `__restrict`. They are passed as references to arrays, which tells the
  // optimiser that they can always be read, so it hoists their loads out of the loop even from under a condition.
  [[nodiscard]] std::string entry_point(const backend::EntrySpec& spec) const override {
    const auto space = [](std::string_view name, std::size_t bytes) {
      if (bytes == 0) return concat("const unsigned char* ", name);
      return concat("const unsigned char (&__restrict ", name, ")[", bytes, "]");
    };
    constexpr std::string_view spaces = "+__kiln_params, +__kiln_bank, __kiln_spill";
    constexpr std::string_view loop_arguments = ">(__kiln_self, __kiln_first, __kiln_last, ";
    const std::string loop =
        spec.uses_workspace()
            ? concat("__kiln_run_with_workspace<", spec.form.rank, ", ", backend::totals_type(spec.form), ", ",
                     spec.form.arena || spec.private_arrays.pooled ? "true" : "false", loop_arguments,
                     backend::iteration_lambda(spec, spaces))
            : concat("__kiln_run<", spec.form.rank, loop_arguments, "[&](auto... __kiln_i) {\n    __kiln_call(", spaces,
                     ", __kiln_i...);\n  }");
    return concat("extern \"C\" void ", spec.symbol,
                  "(__kiln_worker* __kiln_self, long __kiln_first, long __kiln_last,\n", "    ",
                  space("__kiln_params", spec.param_bytes), ", ", space("__kiln_bank", spec.constant_bytes),
                  ",\n    const unsigned char* __restrict __kiln_spill) {\n  ", loop, ");\n}\n");
  }

  [[nodiscard]] backend::CompileResult compile(const backend::CompileJob& job) const override {
    if (plugin_ == nullptr) throw Error(remedy_);
    backend::CompileJob whole = job;
    whole.headers.push_back(used_names_header(job));
    try {
      backend::CompileResult result;
      ToolchainCall::compile([&] { result = plugin_->compile(whole); });
      if (result.image) refuse_undefined_symbols(result);
      return result;
    } catch (const std::runtime_error& failure) {
      throw Error(concat("Clang can't be run: ", failure.what()));
    }
  }

 private:
  /// This takes the dynamic loader's lock, so it stays on the calling thread: in a library's constructor, that holds
  /// it.
  void refuse_undefined_symbols(backend::CompileResult& result) const {
    const ToolchainCall call;
    for (const std::string& name : plugin_->undefined_symbols(result.image->code)) {
      result.log +=
          concat("error: '", name, "' is used but defined nowhere: define it in the kernel's source or in a header\n");
      result.image.reset();
    }
  }

  const Plugin* plugin_;
  std::string remedy_;
  std::string target_;
};

}  // namespace

std::shared_ptr<const backend::Compiler> make_compiler() { return std::make_shared<CpuCompiler>(find_plugin()); }

}  // namespace kiln::cpu

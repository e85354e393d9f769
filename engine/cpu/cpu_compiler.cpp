#include <kiln/error.hpp>

#include <utility>

#include "engine/cpu/cpu_device.hpp"
#include "engine/cpu/fork_watch.hpp"
#include "engine/cpu/plugin_loader.hpp"
#include "engine/support/text.hpp"

namespace kiln::cpu {
namespace {

/// A GPU's limit, so that a closure is placed the same way on both.
constexpr std::size_t param_space_bytes = 32'764;

constexpr std::string_view prelude_text =
    "#line 1 \"kiln/cpu/abi.hpp\"\n"
#include "embedded/abi.hpp.inc"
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
    ;

class CpuCompiler final : public backend::Compiler {
 public:
  explicit CpuCompiler(FoundPlugin found)
      : plugin_(found.plugin),
        remedy_(std::move(found.remedy)),
        target_(plugin_ != nullptr ? plugin_->target() : "cpu") {}

  [[nodiscard]] const std::string& target() const override { return target_; }
  [[nodiscard]] std::string remedy() const override { return remedy_; }
  [[nodiscard]] std::size_t max_param_bytes() const override { return param_space_bytes; }
  [[nodiscard]] std::string_view prelude() const override { return prelude_text; }

  [[nodiscard]] std::optional<std::string> identity() const override {
    return plugin_ != nullptr ? std::optional(plugin_->identity()) : std::nullopt;
  }

  // The closure's bytes are all that is declared free of aliases. As references to arrays they are also known to be
  // readable, so their loads leave the loop even from under a condition.
  [[nodiscard]] std::string entry_point(const backend::EntrySpec& spec) const override {
    const auto space = [](std::string_view name, std::size_t bytes) {
      if (bytes == 0) return concat("const unsigned char* ", name);
      return concat("const unsigned char (&__restrict ", name, ")[", bytes, "]");
    };
    return concat(
        "extern \"C\" void ", spec.symbol, "(__kiln_worker* __kiln_self, long __kiln_first, long __kiln_last,\n",
        "    ", space("__kiln_params", spec.param_bytes), ", ", space("__kiln_bank", spec.constant_bytes),
        ",\n    const unsigned char* __restrict __kiln_spill) {\n",  //
        "  __kiln_run<", spec.form.rank, ">(__kiln_self, __kiln_first, __kiln_last, [&](auto... __kiln_i) {\n",
        "    __kiln_call(+__kiln_params, +__kiln_bank, __kiln_spill, __kiln_i...);\n  });\n}\n");
  }

  [[nodiscard]] backend::CompileResult compile(const backend::CompileJob& job) const override {
    if (plugin_ == nullptr) throw Error(remedy_);
    const InsideLlvm inside;
    try {
      return plugin_->compile(job);
    } catch (const std::runtime_error& failure) {
      throw Error(concat("Clang can't be run: ", failure.what()));
    }
  }

 private:
  const Plugin* plugin_;
  std::string remedy_;
  std::string target_;
};

}  // namespace

std::shared_ptr<const backend::Compiler> make_compiler() { return std::make_shared<CpuCompiler>(find_plugin()); }

}  // namespace kiln::cpu

#include "tests/cpu/harness.hpp"

#include <stdexcept>

#include "engine/support/text.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view device_prelude =
#include "embedded/prelude.hpp.inc"
    ;

struct alignas(backend::space_alignment) Arguments {
  void* a;
  const void* b;
  long n;
};

constexpr std::string_view call = R"(
  struct __kiln_any {
    const void* address;
    template <class T> operator T*() const { return (T*)address; }
  };
  struct __kiln_arguments { __kiln_any a, b; long n; };
  template <class... Index>
  void __kiln_call(const unsigned char* params, const unsigned char* constants, const unsigned char*, Index... i) {
    const auto& arguments = *reinterpret_cast<const __kiln_arguments*>(params);
    kernel(i..., arguments.a, __kiln_any{__kiln_has_constant_bank ? constants : arguments.b.address}, arguments.n);
  }
)";

[[nodiscard]] backend::EntrySpec spec_of(const TestKernel& kernel) {
  return {"kiln_test", {kernel.rank}, sizeof(Arguments), kernel.constant_bytes};
}

}  // namespace

backend::CompileResult compile(const TestKernel& kernel) {
  const auto compiler = cpu::make_compiler();
  const backend::EntrySpec spec = spec_of(kernel);
  return compiler->compile({concat(compiler->prelude(), device_prelude, "\n#line 1 \"user.cu\"\n", kernel.source,
                                   "\nconstexpr bool __kiln_has_constant_bank = ", kernel.constant_bytes, " > 0;", call,
                                   compiler->entry_point(spec)),
                            kernel.headers, spec.symbol, kernel.options, kernel.fast_math, kernel.fma});
}

std::string failure_of(const TestKernel& kernel) {
  const backend::CompileResult result = compile(kernel);
  return result.image ? "(it compiled)" : result.log;
}

Program::Program(const TestKernel& kernel) : spec(spec_of(kernel)), compiled(compile(kernel)) {
  if (!compiled.image) throw std::runtime_error(compiled.log);
  module = load();
}

std::shared_ptr<backend::Module> Program::load() const { return device->load(*compiled.image, spec, "test"); }

void Program::operator()(const Range& range, void* a, const void* b, long n) const {
  const Arguments arguments{a, b, n};
  module->launch(*queue, range, reinterpret_cast<const std::byte*>(&arguments), nullptr);
}

}  // namespace kiln::test

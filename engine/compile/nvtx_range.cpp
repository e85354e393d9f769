#include "engine/compile/nvtx_range.hpp"

#include "engine/support/process/mutex.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace kiln::compile {
namespace {

[[nodiscard]] nvtxDomainHandle_t nvtx_domain() {
  static constinit NoDestructor<nvtxDomainHandle_t> domain;
  return domain.get([] { return nvtxDomainCreateA("kiln"); });
}

}  // namespace

CompileRange::CompileRange(const std::string& name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = sizeof attributes;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name.c_str();
  nvtxDomainRangePushEx(nvtx_domain(), &attributes);
}

CompileRange::~CompileRange() { nvtxDomainRangePop(nvtx_domain()); }

}  // namespace kiln::compile
#else
kiln::compile::CompileRange::CompileRange(const std::string& /*name*/) {}
kiln::compile::CompileRange::~CompileRange() = default;
#endif

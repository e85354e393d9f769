// Attaches through NVTX_INJECTION64_PATH, as a profiler does, and prints the ranges of the domain "kiln".

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <string_view>

namespace {

char kiln_domain;

[[nodiscard]] nvtxDomainHandle_t kiln_handle() { return reinterpret_cast<nvtxDomainHandle_t>(&kiln_domain); }

nvtxDomainHandle_t create_domain(const char* name) {
  return std::string_view(name) == "kiln" ? kiln_handle() : nullptr;
}

int push_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes) {
  if (domain == kiln_handle()) (void)std::fprintf(stderr, "push %s\n", attributes->message.ascii);
  return 0;
}

int pop_range(nvtxDomainHandle_t domain) {
  if (domain == kiln_handle()) (void)std::fputs("pop\n", stderr);
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0) return 0;
  *table[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push_range);
  *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop_range);
  return 1;
}

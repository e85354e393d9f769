#include "engine/backends/cuda/driver/fault_channel.hpp"

#include <algorithm>
#include <cstring>

#include "engine/backends/cuda/driver/context.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {

FaultSink FaultChannel::sink_for(const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  if (claim_ == nullptr) {
    CUdeviceptr claim = 0;
    check(api().memory_allocate(&claim, sizeof *claim_), "allocate memory for kiln::check");
    claim_ = reinterpret_cast<std::uint32_t*>(claim);
  }
  if (!is_open()) {
    clear_claim();
    void* report = nullptr;
    check(api().pinned_allocate(&report, sizeof(FaultReport), CU_MEMHOSTALLOC_DEVICEMAP),
          "allocate memory for kiln::check");
    report_ = new (report) FaultReport{};
  }
  const auto position = static_cast<std::size_t>(std::ranges::find(kernels_, kernel) - kernels_.begin());
  if (position == kernels_.size()) kernels_.push_back(kernel);
  return {claim_, report_, position};
}

void FaultChannel::throw_if_failed() {
  FaultReport* report = report_;
  if (report == nullptr || std::atomic_ref(report->failed) == 0) return;
  const std::lock_guard lock(mutex_);
  if (std::atomic_ref(report->failed).exchange(0) == 0) return;
  const std::string_view text(report->text.data(), ::strnlen(report->text.data(), report->text.size()));
  const std::string message = concat("kernel ", in_quotes(kernels_.at(report->kernel)), ": a check failed: ", text);
  clear_claim();
  throw backend::KernelFault(message);
}

void FaultChannel::clear_claim() {
  static constexpr std::uint32_t unclaimed = 0;
  context_.run_now(
      [this](CUstream stream) {
        return api().copy_to_device(device_address(claim_), &unclaimed, sizeof unclaimed, stream);
      },
      "reset kiln::check");
}

void FaultChannel::close() {
  if (claim_ != nullptr) api().memory_free(device_address(claim_));
  if (is_open()) api().pinned_free(report_);
}

}  // namespace kiln::cuda

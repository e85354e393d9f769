#pragma once

#include <kiln/buffer.hpp>
#include <kiln/device.hpp>

#include <memory>
#include <vector>

#include "engine/backends/device.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::runtime {

/// A back end's device, and the domain that marks its buffers.
struct Hardware {
  std::shared_ptr<backend::Device> backend;
  detail::Domain domain = 0;

  /// Why kernels here couldn't use memory of that domain, if they couldn't.
  [[nodiscard]] std::optional<std::string> why_unreachable(const void* address, std::size_t bytes,
                                                           detail::Domain of) const;
};

[[nodiscard]] Device make_device(std::shared_ptr<backend::Device> backend);

}  // namespace kiln::runtime

namespace kiln::detail {

struct Allocation {
  std::shared_ptr<backend::Device> device;
  std::shared_ptr<std::byte> memory;
};

class DeviceState {
 public:
  explicit DeviceState(runtime::Hardware hardware) : hardware_(std::move(hardware)) {}

  [[nodiscard]] const runtime::Hardware& hardware() const { return hardware_; }
  /// The same state for the same stream, so that what is resident for it stays so between handles.
  [[nodiscard]] std::shared_ptr<StreamState> adopt(void* native);

 private:
  runtime::Hardware hardware_;
  Mutex mutex_;
  std::vector<std::shared_ptr<StreamState>> adopted_;
};

}  // namespace kiln::detail

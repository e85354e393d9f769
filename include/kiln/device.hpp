#pragma once

#include <kiln/buffer.hpp>
#include <kiln/export.hpp>
#include <kiln/stream.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {

namespace detail {
class DeviceState;
}

/// A shared handle to a GPU in one CUDA context, or to the CPU.
class KILN_API Device {
 public:
  Device(std::shared_ptr<detail::DeviceState> state, const Stream& stream)
      : state_(std::move(state)), stream_(stream) {}
  // A handle is never empty, so a move copies.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;
  ~Device() = default;

  /// "cpu" or "cuda:0".
  [[nodiscard]] std::string name() const;
  /// The hardware, such as "NVIDIA H100 80GB HBM3".
  [[nodiscard]] std::string description() const;
  /// What to give `Kernel::plan` for this device: "sm_90" or "cpu".
  [[nodiscard]] std::string target() const;

  /// The device's default stream.
  [[nodiscard]] const Stream& stream() const& noexcept { return stream_; }
  [[nodiscard]] Stream stream() const&& { return stream_; }
  [[nodiscard]] Stream new_stream() const;
  /// Wraps a CUstream or a cudaStream_t, which stays the host's to destroy.
  [[nodiscard]] Stream adopt(void* native_stream) const;

  /// A buffer with a copy of the host data, ready for any stream.
  template <Contiguous Values>
  [[nodiscard]] auto upload(const Values& values) const {
    using T = std::remove_const_t<detail::element_of<const Values>>;
    return make<T>(values.size(), values.data(), false);
  }
  [[nodiscard]] Buffer<bool> upload(const std::vector<bool>& values) const {
    return make<bool>(values.size(), std::vector<unsigned char>(values.begin(), values.end()).data(), false);
  }

  template <BufferElement T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    return make<T>(count, nullptr, false);
  }

  /// Zeroed host memory that kernels can reach, and that streams copy without waiting.
  template <BufferElement T>
  [[nodiscard]] Buffer<T> pinned(std::size_t count) const {
    return make<T>(count, nullptr, true);
  }

  /// Waits for all streams, and throws if a `kiln::check` failed.
  void synchronize() const;

 private:
  template <class T>
  [[nodiscard]] Buffer<T> make(std::size_t count, const void* values, bool pin) const {
    detail::Region region = allocate(count, sizeof(T), values, pin);
    return detail::BufferAccess::make<T>(std::move(region.owner), const_cast<void*>(region.data), count, region.domain);
  }
  [[nodiscard]] detail::Region allocate(std::size_t count, std::size_t element_bytes, const void* values,
                                        bool pin) const;

  std::shared_ptr<detail::DeviceState> state_;
  Stream stream_;
};

}  // namespace kiln

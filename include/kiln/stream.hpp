#pragma once

#include <kiln/buffer.hpp>
#include <kiln/export.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace kiln {

namespace detail {
class StreamState;

/// One side of a copy or a fill.
struct Region {
  const void* data = nullptr;
  std::size_t count = 0;
  std::shared_ptr<const Allocation> owner{};
  Domain domain = 0;
};

template <class Memory>
using element_of = std::remove_pointer_t<decltype(std::declval<Memory&>().data())>;
}  // namespace detail

/// A Buffer, a DeviceSpan, or contiguous host data such as a std::vector or a std::span.
template <class T>
concept Contiguous = requires(T& memory) {
  { memory.size() } -> std::convertible_to<std::size_t>;
  requires std::is_pointer_v<decltype(memory.data())> && BufferElement<detail::element_of<T>>;
};

template <class T>
concept Writable = Contiguous<T> && !std::is_const_v<detail::element_of<T>>;

/// A shared handle to a queue of work on a device, which runs in order.
class KILN_API Stream {
 public:
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}
  // A handle is never empty, so a move copies.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

  /// Copies between memories of the same length. Ordinary host memory is done with when the call returns.
  template <Writable To, Contiguous From>
    requires std::same_as<const detail::element_of<To>, const detail::element_of<const From>>
  void copy(To&& to, const From& from) const {
    copy_bytes(region(to), region(from), sizeof(detail::element_of<To>));
  }

  /// Sets every element of a Buffer or a DeviceSpan.
  template <Writable To>
  void fill(To&& to, const detail::element_of<To>& value) const {
    fill_bytes(region(to), &value, sizeof value);
  }

  /// Makes later work on this stream wait for the work that `other` has now.
  void wait(const Stream& other) const;
  /// Waits for the stream, and throws if a `kiln::check` failed.
  void synchronize() const;
  /// The CUstream, which is also a cudaStream_t; null on a CPU.
  [[nodiscard]] void* native() const;

 private:
  friend class Kernel;

  template <class T>
  [[nodiscard]] static detail::Region region(const Buffer<T>& buffer) {
    return {buffer.data(), buffer.size(), detail::BufferAccess::owner(buffer), detail::BufferAccess::domain(buffer)};
  }
  [[nodiscard]] static detail::Region region(const Contiguous auto& memory) { return {memory.data(), memory.size()}; }

  void copy_bytes(const detail::Region& to, const detail::Region& from, std::size_t element_bytes) const;
  void fill_bytes(const detail::Region& to, const void* value, std::size_t element_bytes) const;

  std::shared_ptr<detail::StreamState> state_;
};

}  // namespace kiln

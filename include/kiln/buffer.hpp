#pragma once

#include <kiln/export.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {

namespace detail {
struct Allocation;
struct BufferAccess;

/// Whose memory a buffer is, so that a launch on that device needn't ask the driver. 0 stands for unknown.
using Domain = std::uint32_t;
/// Set in the domain of memory that the host can't read.
inline constexpr Domain device_only = 1U << 31U;

KILN_API void download(const Allocation& allocation, void* to, const void* from, std::size_t bytes);
KILN_API void check_subspan(std::size_t size, std::size_t offset, std::size_t count);
}  // namespace detail

template <class T>
concept BufferElement = std::is_trivially_copyable_v<T>;

/// A shared handle to memory of a device. The memory outlives the last handle until the work that uses it is done.
template <BufferElement T>
class Buffer {
 public:
  using value_type = std::remove_const_t<T>;

  Buffer() = default;
  Buffer(const Buffer&) = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() = default;

  /// The same memory, read-only in kernels.
  template <std::same_as<value_type> Mutable>
    requires std::is_const_v<T>
  Buffer(const Buffer<Mutable>& other)
      : owner_(other.owner_), data_(other.data_), size_(other.size_), domain_(other.domain_) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  /// An address on the device. The host can use it if the buffer is pinned or belongs to "cpu".
  [[nodiscard]] T* data() const noexcept { return data_; }

  [[nodiscard]] Buffer subspan(std::size_t offset, std::size_t count) const {
    detail::check_subspan(size_, offset, count);
    return Buffer(owner_, data_ == nullptr ? nullptr : data_ + offset, count, domain_);
  }
  [[nodiscard]] Buffer subspan(std::size_t offset) const {
    return subspan(offset, offset < size_ ? size_ - offset : 0);
  }

  /// Waits for the device's streams, then copies the elements to the host.
  [[nodiscard]] std::vector<value_type> download() const {
    if constexpr (std::same_as<value_type, bool>) {
      const std::vector<unsigned char> bytes = download_as<unsigned char>();
      return {bytes.begin(), bytes.end()};
    } else {
      return download_as<value_type>();
    }
  }

  void swap(Buffer& other) noexcept {
    owner_.swap(other.owner_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(domain_, other.domain_);
  }

 private:
  template <BufferElement>
  friend class Buffer;
  friend struct detail::BufferAccess;

  Buffer(std::shared_ptr<const detail::Allocation> owner, T* data, std::size_t size, detail::Domain domain)
      : owner_(std::move(owner)), data_(data), size_(size), domain_(domain) {}

  template <class Element>
  [[nodiscard]] std::vector<Element> download_as() const {
    std::vector<Element> values(size_);
    if (owner_) detail::download(*owner_, values.data(), data_, size_ * sizeof(T));
    return values;
  }

  std::shared_ptr<const detail::Allocation> owner_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  detail::Domain domain_ = 0;
};

/// Device, managed or pinned memory that the host owns, and keeps until the work that uses it is done.
template <BufferElement T>
class DeviceSpan {
 public:
  using value_type = std::remove_const_t<T>;

  DeviceSpan() = default;
  DeviceSpan(T* data, std::size_t size) : data_(data), size_(size) {}

  [[nodiscard]] T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <BufferElement T>
[[nodiscard]] DeviceSpan<T> device_span(T* data, std::size_t size) {
  return {data, size};
}

namespace detail {
/// What the library's own templates need of a Buffer.
struct BufferAccess {
  template <class T>
  [[nodiscard]] static Buffer<T> make(std::shared_ptr<const Allocation> owner, void* data, std::size_t size,
                                      Domain domain) {
    return Buffer<T>(std::move(owner), static_cast<T*>(data), size, domain);
  }
  template <class T>
  [[nodiscard]] static const std::shared_ptr<const Allocation>& owner(const Buffer<T>& buffer) {
    return buffer.owner_;
  }
  template <class T>
  [[nodiscard]] static Domain domain(const Buffer<T>& buffer) {
    return buffer.domain_;
  }
};
}  // namespace detail

}  // namespace kiln

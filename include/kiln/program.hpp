#pragma once

#include <kiln/buffer.hpp>
#include <kiln/export.hpp>
#include <kiln/kernel.hpp>
#include <kiln/stream.hpp>

#include <cstddef>
#include <cstring>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace kiln {

namespace detail {
class ProgramState;
}

/// A handle to a source with any number of entry functions, and to its `__constant__` and `__device__` variables. Each
/// variable exists once on each device. Engine::program() makes one, and any thread may use it.
class KILN_API Program {
 public:
  /// Only kiln calls this.
  explicit Program(std::shared_ptr<detail::ProgramState> state) : state_(std::move(state)) {}
  Program(const Program&) = default;             ///< Makes another handle. A move copies too, so it is never empty.
  Program& operator=(const Program&) = default;  ///< Makes this a handle to the other program.
  ~Program() = default;                          ///< Drops the handle. Its kernels keep the variables alive.

  /// Returns the kernel of an entry function, and compiles nothing yet. The same name gives the same kernel.
  [[nodiscard]] Kernel kernel(std::string_view entry) const;

  /// Queues a write of a whole variable, such as "table", "ns::limit" or "counter<int>", on the stream's device. It
  /// reads the value before it returns, and throws if the sizes differ or a graph is being captured. The first use of
  /// a name on a device compiles a small kernel, unless that is cached, and waits for the stream.
  template <BufferElement T>
    requires(!Contiguous<const T>)
  void set(const Stream& stream, std::string_view name, const T& value) const {
    set_bytes(stream, name, std::as_bytes(std::span<const T, 1>(std::addressof(value), 1)));
  }
  /// Sets a variable to the elements of a container. For a Buffer or a DeviceSpan, it waits for the stream.
  template <class Values>
    requires Contiguous<const Values>
  void set(const Stream& stream, std::string_view name, const Values& values) const {
    if constexpr (std::ranges::contiguous_range<const Values>) {
      set_bytes(stream, name, std::as_bytes(std::span(values.data(), values.size())));
    } else {
      std::vector<std::remove_const_t<detail::element_of<const Values>>> host(values.size());
      stream.copy(host, values);
      stream.synchronize();
      set(stream, name, host);
    }
  }

  /// Waits for the stream, and returns a variable as elements of type T. Throws if its size is no multiple of T's.
  template <BufferElement T>
  [[nodiscard]] std::vector<T> get(const Stream& stream, std::string_view name) const {
    const std::vector<std::byte> bytes = get_bytes(stream, name, sizeof(T));
    std::vector<T> values;
    values.reserve(bytes.size() / sizeof(T));
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      T value;
      std::memcpy(std::addressof(value), &bytes[at], sizeof(T));
      values.push_back(value);
    }
    return values;
  }

 private:
  void set_bytes(const Stream& stream, std::string_view name, std::span<const std::byte> bytes) const;
  [[nodiscard]] std::vector<std::byte> get_bytes(const Stream& stream, std::string_view name,
                                                 std::size_t element_bytes) const;

  std::shared_ptr<detail::ProgramState> state_;
};

}  // namespace kiln

#pragma once

#include <array>
#include <cstddef>

/// The host program's own view of an array, which doesn't depend on kiln. Its functions are named as in std::mdspan.
template <class T, std::size_t Rank>
class StridedView {
 public:
  using Sizes = std::array<std::size_t, Rank>;

  StridedView(T* data, const Sizes& extents, const Sizes& strides)
      : data_(data), extents_(extents), strides_(strides) {}

  [[nodiscard]] static constexpr std::size_t rank() { return Rank; }
  [[nodiscard]] T* data_handle() const { return data_; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return extents_[axis]; }
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return strides_[axis]; }

 private:
  T* data_;
  Sizes extents_;
  Sizes strides_;
};

#pragma once

#include <kiln/kiln.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

/// Matches StridedView, and an mdspan with a strided layout. For a Kokkos::View, use `data()` for `data_handle()`.
template <class View>
concept Strided = requires(const View& view) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(view.data_handle())>> && View::rank() > 0;
  { view.extent(0) } -> std::integral;
  { view.stride(0) } -> std::integral;
};

/// Kernels work on the view's own memory, and get its extents and strides as compile-time constants.
template <Strided View>
struct kiln::adapt<View> {
  static void fields(const View& view, auto& out) {
    std::array<std::ptrdiff_t, View::rank()> extents{};
    std::array<std::ptrdiff_t, View::rank()> strides{};
    std::ptrdiff_t last = 0;
    bool empty = false;
    for (std::size_t axis = 0; axis < View::rank(); ++axis) {
      extents[axis] = static_cast<std::ptrdiff_t>(view.extent(axis));
      strides[axis] = static_cast<std::ptrdiff_t>(view.stride(axis));
      last += (extents[axis] - 1) * strides[axis];
      empty |= extents[axis] == 0;
    }
    // Passing a span, and not a bare pointer, lets kiln check that the view ends inside its allocation.
    out("data", kiln::device_span(view.data_handle(), empty ? 0 : static_cast<std::size_t>(last + 1)));
    out("extents", kiln::fold(extents));
    out("strides", kiln::fold(strides));
  }

  static constexpr std::string_view methods = R"(
    kiln::index extent(int axis) const { return extents[axis]; }
    auto& operator()(auto... position) const {
      kiln::index offset = 0;
      int axis = 0;
      ((offset += position * strides[axis++]), ...);
      return data[offset];
    })";
};

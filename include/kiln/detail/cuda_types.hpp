#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <type_traits>

// CUDA's own types are recognised by their names, so that kiln needs no CUDA header.
namespace kiln::detail {

/// The name of T, as GCC and Clang spell it.
template <class T>
[[nodiscard]] constexpr auto host_name() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::size_t begin = signature.find("T = ") + 4;
  return signature.substr(begin, signature.size() - 1 - begin);
}

/// How many members `float4`, its kin and `dim3` have. It is 0 for any other name.
[[nodiscard]] constexpr std::size_t vector_length(std::string_view name) {
  if (name == "dim3") return 3;
  if (name.ends_with("4_16a") || name.ends_with("4_32a")) name.remove_suffix(4);
  for (const std::string_view element : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "longlong",
                                         "ulonglong", "float", "double"}) {
    if (name.size() == element.size() + 1 && name.starts_with(element) && name.back() >= '1' && name.back() <= '4')
      return static_cast<std::size_t>(name.back() - '0');
  }
  return 0;
}

/// The header that defines one of CUDA's floating-point types of 16 bits or fewer. It is empty for any other name.
[[nodiscard]] constexpr std::string_view small_float_header(std::string_view name) {
  if (name == "__half" || name == "__half2") return "cuda_fp16.h";
  if (name == "__nv_bfloat16" || name == "__nv_bfloat162") return "cuda_bf16.h";
  if (name.starts_with("__nv_fp8")) return "cuda_fp8.h";
  if (name.starts_with("__nv_fp6")) return "cuda_fp6.h";
  return name.starts_with("__nv_fp4") ? "cuda_fp4.h" : "";
}

template <class T>
concept CudaVector = std::is_class_v<T> && (vector_length(host_name<T>()) != 0) && std::is_trivially_copyable_v<T> &&
                     std::is_arithmetic_v<decltype(T::x)> && sizeof(T) == vector_length(host_name<T>()) * sizeof(T::x);

template <class T>
concept CudaSmallFloat = std::is_class_v<T> && (!small_float_header(host_name<T>()).empty());

}  // namespace kiln::detail

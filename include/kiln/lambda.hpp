#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/engine.hpp>
#include <kiln/export.hpp>
#include <kiln/kernel.hpp>
#include <kiln/options.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace kiln {

/// The result of #KILN_LAMBDA. Kernels see an object that they can call. It must not outlive what it captures.
template <class Tag, class... Captures>
struct Lambda {
  std::tuple<Captures...> captures;  ///< Refers to the captured variables, which each launch reads again.
};

namespace detail {
class LauncherState;

/// Each use of KILN_LAMBDA has a Tag of its own: the type of a function that returns the lambda's TypeInfo.
template <class Tag>
inline constexpr TypeInfo lambda_info = Tag{}();

template <class T>
using Captured = std::conditional_t<std::is_lvalue_reference_v<T>, const std::remove_reference_t<T>&, T>;

template <class Tag, class... Captures>
[[nodiscard]] Lambda<Tag, Captured<Captures>...> make_lambda(Tag /*tag*/, Captures&&... captures) {
  return {{std::forward<Captures>(captures)...}};
}

template <class Tag, class... Captures>
struct BuiltInRule<Lambda<Tag, Captures...>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Lambda<Tag, Captures...>& lambda, Scope scope) {
    flatten_each<Captures...>(sink, lambda.captures, begin(sink, scope));
  }
  static void describe(ArgumentWriter& writer, Scope scope) {
    [[maybe_unused]] const Scope inner = begin(writer, scope);
    (describe_type<Captures>(writer, inner), ...);
  }

 private:
  [[nodiscard]] KILN_DETAIL_INLINE static Scope begin(ArgumentSink auto& sink, Scope scope) {
    const Scope inner = deeper(sink, scope);
    sink.put_constant_address(head(Token::object, address_word(&lambda_info<Tag>)));
    return inner;
  }
};

/// Returns 0, 1, 2 and so on, counting over the whole process.
[[nodiscard]] KILN_API std::size_t next_lambda_number();
}  // namespace detail

/// Runs each #KILN_LAMBDA as a kernel of its own. Make it once, outside any loop. Any thread may use it.
class KILN_API Launcher {
 public:
  explicit Launcher(const Engine& engine, KernelOptions options = {});  ///< Applies the options to all its kernels.
  Launcher(const Launcher&) = default;  ///< Makes another handle. A move copies too, so a handle is never empty.
  Launcher& operator=(const Launcher&) = default;  ///< Makes this a handle to the other's kernels.
  ~Launcher() = default;                           ///< Drops the handle.

  /// Calls the lambda at each position of the range, and doesn't wait for the GPU. It reads the captures first.
  template <class Tag, class... Captures>
  void operator()(const Stream& stream, const Range& range, const Lambda<Tag, Captures...>& lambda) const {
    kernel(lambda)(stream, range, lambda);
  }

  /// Returns the kernel whose one argument is this lambda, to plan, bind or reduce. It lives as long as the launcher.
  template <class Tag, class... Captures>
  [[nodiscard]] const Kernel& kernel(const Lambda<Tag, Captures...>& /*lambda*/) const {
    static const std::size_t number = detail::next_lambda_number();
    return kernel_of(number, detail::lambda_info<Tag>);
  }

 private:
  [[nodiscard]] const Kernel& kernel_of(std::size_t number, const detail::TypeInfo& lambda) const;

  std::shared_ptr<detail::LauncherState> state_;
};

}  // namespace kiln

#define KILN_DETAIL_TEXT_OF(...) #__VA_ARGS__
#define KILN_DETAIL_MORE_ARGUMENTS(...) __VA_OPT__(, ) __VA_ARGS__

/// Makes a kiln::Lambda. `KILN_LAMBDA((a, x, y), (kiln::index i) { y[i] += a * x[i]; })` captures three variables by
/// reference, as `[&a, &x, &y]` would. The rest is kernel source, which the host doesn't compile.
#define KILN_LAMBDA(captures, ...)                                                                 \
  ::kiln::detail::make_lambda([] {                                                                 \
    return ::kiln::detail::TypeInfo{                                                               \
        .methods = "decltype(auto) operator()(auto&&... __kiln_x) const { return [&]" #__VA_ARGS__ \
                   "(static_cast<decltype(__kiln_x)>(__kiln_x)...); }",                            \
        .members = KILN_DETAIL_TEXT_OF captures,                                                   \
        .listed = true,                                                                            \
        .origin = {#__VA_ARGS__, __FILE__, __LINE__}};                                             \
  } KILN_DETAIL_MORE_ARGUMENTS captures)

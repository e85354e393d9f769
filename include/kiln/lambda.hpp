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

/// What KILN_LAMBDA makes: references to its captures. Kernels see an object that they can call.
template <class Site, class... Captures>
struct Lambda {
  std::tuple<Captures...> captures;
};

namespace detail {
class LauncherState;

/// A Site is the type of a function, one for each use of the macro, that returns the lambda's TypeInfo.
template <class Site>
inline constexpr TypeInfo lambda_info = Site{}();

template <class T>
using Captured = std::conditional_t<std::is_lvalue_reference_v<T>, const std::remove_reference_t<T>&, T>;

template <class Site, class... Captures>
[[nodiscard]] Lambda<Site, Captured<Captures>...> make_lambda(Site /*site*/, Captures&&... captures) {
  return {{std::forward<Captures>(captures)...}};
}

template <class Site, class... Captures>
struct BuiltInRule<Lambda<Site, Captures...>> {
  KILN_DETAIL_INLINE static void write(ArgumentSink auto& sink, const Lambda<Site, Captures...>& lambda, Scope scope) {
    flatten_each<Captures...>(sink, lambda.captures, begin(sink, scope));
  }
  static void describe(ArgumentWriter& walk, Scope scope) {
    [[maybe_unused]] const Scope inner = begin(walk, scope);
    (describe_type<Captures>(walk, inner), ...);
  }

 private:
  [[nodiscard]] KILN_DETAIL_INLINE static Scope begin(ArgumentSink auto& sink, Scope scope) {
    const Scope inner = deeper(sink, scope);
    sink.put_linked(head(Token::object, address_word(&lambda_info<Site>)));
    return inner;
  }
};

/// Counts from 0, over the whole process.
[[nodiscard]] KILN_API std::size_t next_lambda_number();
}  // namespace detail

/// Runs each KILN_LAMBDA as a kernel of its own. Any thread may use it. Copies are handles to the same kernels.
class KILN_API Launcher {
 public:
  explicit Launcher(const Engine& engine, KernelOptions options = {});
  // A handle is never empty, so a move copies.
  Launcher(const Launcher&) = default;
  Launcher& operator=(const Launcher&) = default;
  ~Launcher() = default;

  /// Calls the lambda with each position of the range, without waiting. The captures are read before it returns.
  template <class Site, class... Captures>
  void operator()(const Stream& stream, const Range& range, const Lambda<Site, Captures...>& lambda) const {
    kernel(lambda)(stream, range, lambda);
  }

  /// The kernel whose one argument is this lambda, for `plan`, `bind` and `reduce`. It lives as long as the launcher.
  template <class Site, class... Captures>
  [[nodiscard]] const Kernel& kernel(const Lambda<Site, Captures...>& /*lambda*/) const {
    static const std::size_t number = detail::next_lambda_number();
    return kernel_of(number, detail::lambda_info<Site>);
  }

 private:
  [[nodiscard]] const Kernel& kernel_of(std::size_t number, const detail::TypeInfo& lambda) const;

  std::shared_ptr<detail::LauncherState> state_;
};

}  // namespace kiln

#define KILN_DETAIL_TEXT_OF(...) #__VA_ARGS__
#define KILN_DETAIL_MORE_ARGUMENTS(...) __VA_OPT__(, ) __VA_ARGS__

/// KILN_LAMBDA((a, x, y), (kiln::index i) { y[i] += a * x[i]; }) captures variables by reference, as [&a, &x, &y]
/// would. The rest is kernel source, which the host doesn't compile.
#define KILN_LAMBDA(captures, ...)                                                                 \
  ::kiln::detail::make_lambda([] {                                                                 \
    return ::kiln::detail::TypeInfo{                                                               \
        .methods = "decltype(auto) operator()(auto&&... __kiln_x) const { return [&]" #__VA_ARGS__ \
                   "(static_cast<decltype(__kiln_x)>(__kiln_x)...); }",                            \
        .members = KILN_DETAIL_TEXT_OF captures,                                                   \
        .listed = true,                                                                            \
        .origin = {#__VA_ARGS__, __FILE__, __LINE__}};                                             \
  } KILN_DETAIL_MORE_ARGUMENTS captures)

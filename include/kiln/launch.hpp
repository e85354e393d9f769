#pragma once

#include <kiln/detail/standard_rules.hpp>
#include <kiln/export.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace kiln {

namespace detail {
class BoundLaunch;
}

/// A kernel bound to a stream, a range and a snapshot of its arguments. It keeps their buffers alive.
/// Copies are handles to the same launch.
class KILN_API Launch {
 public:
  explicit Launch(std::shared_ptr<detail::BoundLaunch> state) : state_(std::move(state)) {}
  // A handle is never empty, so a move copies.
  Launch(const Launch&) = default;
  Launch& operator=(const Launch&) = default;
  ~Launch() = default;

  void operator()() const;

  /// Gives one argument, counted from 1 as in messages, a new value for later launches, and walks no other.
  /// Its types, lengths and folded values must stay the same.
  template <class T>
  Launch& set(std::size_t argument, const T& value) {
    set_argument(argument, [&](detail::ArgumentWriter& walk) { detail::flatten(walk, value, {}); });
    return *this;
  }

 private:
  void set_argument(std::size_t argument, detail::Arguments value);

  std::shared_ptr<detail::BoundLaunch> state_;
};

}  // namespace kiln

#include <kiln/kernel.hpp>

#include "engine/closure/shape_builder.hpp"
#include "engine/runtime/bound_launch.hpp"
#include "engine/runtime/kernel_state.hpp"
#include "engine/runtime/plan.hpp"
#include "engine/runtime/site.hpp"
#include "engine/runtime/stream_state.hpp"
#include "engine/support/text.hpp"

namespace kiln {

detail::KernelState::KernelState(std::shared_ptr<runtime::Services> services, build::KernelSource source,
                                 const KernelOptions& options)
    : services_(std::move(services)),
      source_(std::move(source)),
      fold_integers_(options.fold_integers),
      variants_(source_, *services_, options) {}

detail::KernelState::~KernelState() {
  for (const std::weak_ptr<StreamState>& noted : streams_) {
    if (const std::shared_ptr<StreamState> stream = noted.lock()) stream->forget(*this);
  }
}

std::shared_ptr<runtime::Variant> detail::KernelState::variant_for(closure::ValueTree& values, const Range& range,
                                                                   const backend::Compiler& compiler,
                                                                   std::optional<std::size_t> device_limit) {
  std::size_t limit = services_->param_limit;
  if (device_limit && (limit == 0 || *device_limit < limit)) limit = *device_limit;
  return variants_.variant_for({closure::build_shape(values, fold_integers_), runtime::form_of(range), limit},
                               compiler);
}

void detail::KernelState::note_stream(std::weak_ptr<StreamState> stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [](const std::weak_ptr<StreamState>& noted) { return noted.expired(); });
  streams_.push_back(std::move(stream));
}

void detail::KernelState::throw_named(const Error& error) const {
  throw Error(concat("kernel ", in_quotes(source_.text().entry), ": ", error.what()));
}

void Kernel::launch_walked(const Stream& stream, const Range& range, detail::Arguments arguments) const {
  if (range.empty()) return;
  // A graph's node needs storage of its own, as a bound launch has.
  if (stream.state_->queue().capturing()) [[unlikely]]
    return bind_walked(stream, range, arguments)();
  state_->naming_errors([&] { stream.state_->site_of(*state_).launch(range, arguments); });
}

Plan Kernel::plan_walked(std::string_view target, const Range& range, detail::Arguments arguments) const {
  return state_->naming_errors([&] { return runtime::make_plan(*state_, target, range, arguments); });
}

Launch Kernel::bind_walked(const Stream& stream, const Range& range, detail::Arguments arguments) const {
  return state_->naming_errors(
      [&] { return Launch(std::make_shared<detail::BoundLaunch>(state_, stream.state_, range, arguments)); });
}

}  // namespace kiln

#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "engine/runtime/dispatch.hpp"
#include "engine/runtime/reduce.hpp"
#include "engine/runtime/stream_state.hpp"
#include "engine/support/process/mutex.hpp"

namespace kiln::detail {

/// A launch with storage of its own, which holds on to all that it uses.
class BoundLaunch {
 public:
  BoundLaunch(std::shared_ptr<KernelState> kernel, std::shared_ptr<StreamState> stream, const Range& range,
              Arguments arguments, const runtime::Targets& targets = {});

  void launch();
  void set(std::size_t argument, Arguments value);
  [[nodiscard]] const KernelState& kernel() const { return *kernel_; }

 private:
  using Retained = std::vector<std::shared_ptr<const void>>;

  /// An argument's words, and what the last `set` of it put there.
  struct Argument {
    std::size_t begin = 0;
    std::size_t end = 0;
    bool spills = false;
    std::size_t shares_with = 0;      ///< The number of an argument that refers to the same words, or 0.
    std::set<std::size_t> snapshots;  ///< Where its words have the addresses of snapshots.
    Retained retained;
    /// A `set` walks into the spare one, so that a value that is refused changes nothing.
    std::unique_ptr<arguments::ArgumentBuffer> current;
    std::unique_ptr<arguments::ArgumentBuffer> spare;
  };

  void survey(const arguments::Value& value, std::size_t argument);
  void make_resident();
  void update_resident();
  /// Returns the workspace of the graph's new node.
  [[nodiscard]] std::shared_ptr<backend::Workspace> give_to_graph();

  std::shared_ptr<KernelState> kernel_;
  std::shared_ptr<StreamState> stream_;
  Range range_;
  runtime::Targets targets_;
  backend::Workspace workspace_;
  Mutex mutex_;
  arguments::ArgumentBuffer walk_;  ///< Owns the first snapshots.
  std::vector<Word> words_;
  std::vector<Word> previous_words_;
  std::vector<Argument> arguments_;
  std::optional<runtime::Dispatch> binding_;  ///< Absent if the range is empty.
  std::shared_ptr<runtime::DeviceCopy> resident_;
  bool in_graph_ = false;  ///< Then the resident must stay as it is.
  bool filled_in_order_ = false;
};

}  // namespace kiln::detail

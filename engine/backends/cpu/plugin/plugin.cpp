#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "engine/backends/cpu/plugin/compile.hpp"
#include "engine/backends/cpu/plugin/link.hpp"
#include "engine/backends/cpu/plugin_api.hpp"

namespace kiln::cpu {
namespace {

class LlvmPlugin final : public Plugin {
 public:
  [[nodiscard]] const std::string& target() const override { return toolchain_.target; }
  [[nodiscard]] const std::string& identity() const override { return toolchain_.identity; }

  [[nodiscard]] backend::CompileResult compile(const backend::CompileJob& job, const Head& head) const override {
    return compile_object(toolchain_, job, head);
  }
  [[nodiscard]] std::vector<std::string> undefined_symbols(const std::string& object) const override {
    return find_undefined_symbols(object);
  }
  [[nodiscard]] std::unique_ptr<LoadedCode> load(const std::string& object, const Addresses& replaced) const override {
    return link_object(object, replaced);
  }

  void run_parallel(Pieces& pieces, std::int64_t first, std::int64_t last) const override {
    using PieceRange = tbb::blocked_range<std::int64_t>;
    // Without isolation, this thread could run one of the host's tasks while it waits, with the engine's locks held.
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);  // The host can't cancel these.
      tbb::parallel_for(
          PieceRange(first, last),
          [&](const PieceRange& some) {
            pieces.run(some.begin(), some.end(), tbb::this_task_arena::current_thread_index());
          },
          context);
    });
  }

  [[nodiscard]] int slots() const override { return tbb::this_task_arena::max_concurrency(); }

 private:
  Toolchain toolchain_ = find_toolchain();
};

}  // namespace
}  // namespace kiln::cpu

extern "C" [[gnu::visibility("default")]] const kiln::cpu::Plugin* kiln_cpu_plugin(std::uint32_t version) {
  if (version != kiln::cpu::plugin_version) return nullptr;
  static const auto* const plugin = new kiln::cpu::LlvmPlugin;  // Never freed: the host's destructors use it.
  return plugin;
}

#pragma once

#include <kiln/options.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "engine/backends/registry.hpp"
#include "engine/compile/artifact_cache.hpp"
#include "engine/compile/recorder.hpp"
#include "engine/explain/warnings.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/log.hpp"

namespace kiln::runtime {

[[nodiscard]] inline codegen::DebugLevel debug_level_of(const EngineOptions& options) {
  if (options.debug.value_or(environment_flag("KILN_DEBUG"))) return codegen::DebugLevel::debug;
  return options.line_info.value_or(environment_flag("KILN_LINE_INFO")) ? codegen::DebugLevel::lines
                                                                        : codegen::DebugLevel::none;
}

/// What all the kernels of an engine use. They keep it alive, so they can outlive the engine.
struct Services {
  explicit Services(const EngineOptions& options)
      : param_limit(options.param_limit),
        debug_level(debug_level_of(options)),
        log(options.log),
        artifacts(options, log),
        recorder(options.record.empty() ? environment_text("KILN_RECORD") : options.record.string()) {}

  const std::size_t param_limit;
  const codegen::DebugLevel debug_level;
  const Log log;
  const compile::ArtifactCache artifacts;
  const backend::Registry backends = backend::Registry::from_environment();
  compile::Recorder recorder;
  explain::Warnings warnings;
  std::atomic<bool> warned_of_record = false;

  std::atomic<std::uint64_t> compiles = 0;
  std::atomic<std::uint64_t> disk_hits = 0;
  std::atomic<std::uint64_t> launches = 0;
  std::atomic<std::uint64_t> uploaded_bytes = 0;
};

}  // namespace kiln::runtime

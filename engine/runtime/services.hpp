#pragma once

#include <kiln/options.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "engine/build/artifact_cache.hpp"
#include "engine/build/recorder.hpp"
#include "engine/runtime/dry_device.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/log.hpp"

namespace kiln::runtime {

[[nodiscard]] inline build::Aids aids_asked_for(const EngineOptions& options) {
  if (options.debug.value_or(environment_flag("KILN_DEBUG"))) return build::Aids::debug;
  return options.line_info.value_or(environment_flag("KILN_LINE_INFO")) ? build::Aids::lines : build::Aids::none;
}

/// What an engine's kernels share. They keep it alive, so they can outlive the engine.
struct Services {
  explicit Services(const EngineOptions& options)
      : param_limit(options.param_limit),
        aids(aids_asked_for(options)),
        log(options.log),
        artifacts(options, log),
        recorder(options.record.empty() ? environment_text("KILN_RECORD") : options.record.string()) {}

  const std::size_t param_limit;
  const build::Aids aids;
  const Log log;
  const build::ArtifactCache artifacts;
  const bool dry_run = is_dry_run();
  build::Recorder recorder;
  std::atomic<bool> warned_of_record = false;

  std::atomic<std::uint64_t> compiles = 0;
  std::atomic<std::uint64_t> disk_hits = 0;
  std::atomic<std::uint64_t> launches = 0;
  std::atomic<std::uint64_t> uploaded_bytes = 0;
};

}  // namespace kiln::runtime

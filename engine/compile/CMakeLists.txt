target_sources(kiln_engine PRIVATE
  artifact_cache.cpp compile_loop.cpp demotion_trials.cpp manifest.cpp nearest_entry.cpp nvtx_range.cpp
  recent_variants.cpp record.cpp recorder.cpp)

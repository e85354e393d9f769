target_sources(kiln_engine PRIVATE
  artifact_cache.cpp builder.cpp compilers.cpp diagnostics.cpp kernel_source.cpp manifest.cpp module_source.cpp parameter_check.cpp template_name.cpp
  recipe.cpp)
target_sources(kiln_engine PRIVATE
  demotion_trials.cpp json_writer.cpp nearest_entry.cpp record.cpp recorder.cpp shape_comparison.cpp)
kiln_embed_text(kiln_engine ../device/prelude.hpp)
kiln_embed_text(kiln_engine ../device/arrays.hpp)

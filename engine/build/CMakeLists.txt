target_sources(kiln_engine PRIVATE
  artifact_cache.cpp builder.cpp compilers.cpp diagnostics.cpp kernel_source.cpp manifest.cpp module_source.cpp parameter_check.cpp template_name.cpp
  recipe.cpp)
target_sources(kiln_engine PRIVATE
  demotion_trials.cpp json_writer.cpp nearest_entry.cpp record.cpp recorder.cpp shape_comparison.cpp)
foreach(part prelude arrays bounds message loan totals private_arrays)
  kiln_embed_text(kiln_engine ../device/${part}.hpp)
endforeach()
target_sources(kiln_engine PRIVATE compile_range.cpp lending_source.cpp line_info.cpp recent_variants.cpp shape_text.cpp)

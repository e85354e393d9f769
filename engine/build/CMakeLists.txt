target_sources(kiln_engine PRIVATE
  artifact_cache.cpp builder.cpp compilers.cpp diagnostics.cpp kernel_source.cpp manifest.cpp module_source.cpp
  recipe.cpp)
kiln_embed_text(kiln_engine ../device/prelude.hpp)
kiln_embed_text(kiln_engine ../device/arrays.hpp)

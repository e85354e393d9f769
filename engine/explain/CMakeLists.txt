target_sources(kiln_engine PRIVATE
  compile_errors.cpp nearest_entry.cpp plan_table.cpp shape_comparison.cpp shape_text.cpp)

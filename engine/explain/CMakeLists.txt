target_sources(kiln_engine PRIVATE
  compile_errors.cpp plan_table.cpp shape_comparison.cpp shape_text.cpp)

find_path(KILN_CLI11_INCLUDE_DIR CLI/App.hpp)
if(NOT KILN_CLI11_INCLUDE_DIR)
  message(STATUS "kiln: no CLI11 found, so no column program (install libcli11-dev)")
  return()
endif()

kiln_add_example(column main.cpp)
kiln_embed_text(column solver.cu)
target_include_directories(column SYSTEM PRIVATE ${KILN_CLI11_INCLUDE_DIR})
# Optimising CLI11 would take far longer than running it unoptimised.
target_compile_options(column PRIVATE -O0)

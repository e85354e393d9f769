# The model is a library of its own, since the benchmarks use it too.
add_library(ocean_model STATIC checks.cpp field.cpp model.cpp reference.cpp)
target_include_directories(ocean_model PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ocean_model PUBLIC kiln::kiln)
kiln_embed_text(ocean_model kernels.cu)
kiln_set_strict(ocean_model)
kiln_compile_by_folder(ocean_model)

find_path(KILN_CLI11_INCLUDE_DIR CLI/App.hpp)
find_path(KILN_STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
if(NOT KILN_CLI11_INCLUDE_DIR OR NOT KILN_STB_INCLUDE_DIR)
  message(STATUS "kiln: no CLI11 or no stb found, so no ocean program (install libcli11-dev and libstb-dev)")
  return()
endif()

kiln_add_example(ocean main.cpp options.cpp picture.cpp)
target_link_libraries(ocean PRIVATE ocean_model)
target_include_directories(ocean SYSTEM PRIVATE ${KILN_CLI11_INCLUDE_DIR} ${KILN_STB_INCLUDE_DIR})
# Optimising CLI11 would take far longer than running it unoptimised.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(KILN_HAS_CUDA)
  target_include_directories(kiln_engine SYSTEM PUBLIC ${KILN_CUDA_INCLUDE_DIR})
  target_sources(kiln_engine PRIVATE
    ascii_names.cpp device_headers.cpp entry_point.cpp nvrtc_compiler.cpp nvrtc_library.cpp
    nvrtc_log.cpp nvrtc_search.cpp writable_globals.cpp)
  set_source_files_properties(nvrtc_search.cpp TARGET_DIRECTORY kiln_engine PROPERTIES
    COMPILE_DEFINITIONS "KILN_CUDA_INCLUDE_DIR=\"${KILN_CUDA_INCLUDE_DIR}\"")
  foreach(file cuda_prelude.hpp cuda_workspace.hpp cuda_position.hpp kernel_calls.in math.in c_headers.in cxx_headers.in)
    kiln_embed_text(kiln_engine prelude/${file})
  endforeach()
else()
  target_sources(kiln_engine PRIVATE no_compiler.cpp)
endif()

add_subdirectory(driver)
add_subdirectory(ptx)

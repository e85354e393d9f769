if(KILN_HAS_CUDA)
  kiln_add_test(nvrtc SOURCES compiler_test.cpp language_test.cpp libraries_test.cpp names_test.cpp options_test.cpp
    parameters_test.cpp search_test.cpp variables_test.cpp versions_test.cpp LIBRARIES kiln_engine)
  kiln_embed_text(nvrtc_tests ${PROJECT_SOURCE_DIR}/engine/codegen/prelude/prelude.hpp)
  target_compile_definitions(nvrtc_tests PRIVATE KILN_NVRTC_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_options(nvrtc_tests PRIVATE LINKER:--build-id=0x0123456789abcdef)
endif()

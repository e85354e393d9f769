kiln_add_test(generator SOURCES generator_test.cpp samples.cpp LIBRARIES kiln_engine)
target_compile_definitions(generator_tests PRIVATE
  KILN_ENGINE_DIR="${PROJECT_SOURCE_DIR}/engine" KILN_HAS_CUDA=$<BOOL:${KILN_HAS_CUDA}>)

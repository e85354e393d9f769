add_library(kiln_test_support STATIC main.cpp support.cpp)
target_include_directories(kiln_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(kiln_test_support SYSTEM PUBLIC ${KILN_DOCTEST_INCLUDE_DIR})
target_compile_definitions(kiln_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  $<$<BOOL:${KILN_SANITIZE}>:KILN_SANITIZED>)
target_compile_options(kiln_test_support PRIVATE -O0)
kiln_set_strict(kiln_test_support)

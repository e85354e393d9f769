# `routes`, which builds kiln anew as a subproject and with other compilers, is run by CI and not by CTest.
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS};CMAKE_GENERATOR=${CMAKE_GENERATOR}" TIMEOUT 300)
if(NOT KILN_HAS_CPU)
  set_tests_properties(install PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports
  $<TARGET_FILE:kiln> $<$<BOOL:${KILN_HAS_CPU}>:$<TARGET_FILE:kiln_cpu_plugin>>)

add_test(NAME manual_subproject COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual_subproject ${CMAKE_COMMAND})
set_tests_properties(manual_subproject PROPERTIES ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};xxhash_folder=${KILN_XXHASH_INCLUDE_DIR}")

add_test(NAME embed_refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/embed_refusals ${CMAKE_COMMAND})
set_tests_properties(embed_refusals PROPERTIES ENVIRONMENT CMAKE_GENERATOR=${CMAKE_GENERATOR})

# These programs fix the public API. They compile and pass as they stand, so they get neither format nor warnings.
set(programs closure bind compose private)

set(cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
# Code that an earlier build compiled mustn't stand in for this one's.
add_test(NAME contract_empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache})
set_tests_properties(contract_empty_cache PROPERTIES FIXTURES_SETUP contract_cache)

# kiln_add_contract_test(<name> <KILN_DEVICE, or empty for the default> <program> [<argument>...])
function(kiln_add_contract_test name device program)
  # A missing back end is an uncaught error. CTest can't skip an abort, and `cmake -E env` turns one into an exit.
  add_test(NAME contract_${name} COMMAND ${CMAKE_COMMAND} -E env KILN_CACHE_DIR=${cache} KILN_DEVICE=${device}
    $<TARGET_FILE:contract_${program}> ${ARGN})
  set(missing "for sm_[0-9]+, and no compiler is installed" "this kiln was built without CUDA")
  if(NOT KILN_HAS_CPU)
    list(APPEND missing "kernels can't run on the CPU")
  endif()
  set_tests_properties(contract_${name} PROPERTIES
    TIMEOUT 300 FIXTURES_REQUIRED contract_cache SKIP_REGULAR_EXPRESSION "${missing}")
endfunction()

foreach(program IN LISTS programs)
  add_executable(contract_${program} ${program}.cpp)
  target_link_libraries(contract_${program} PRIVATE kiln::kiln)
  set_target_properties(contract_${program} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin EXPORT_COMPILE_COMMANDS OFF)
  kiln_add_contract_test(${program} "" ${program})
  kiln_add_contract_test(${program}_cpu cpu ${program})
endforeach()
kiln_add_contract_test(closure_plan "" closure plan)

if(NOT KILN_SANITIZE OR NOT KILN_HAS_CPU)
  return()
endif()

# Passes only if the sanitizer, with all its options and suppressions, still reports a fault in the library's own code.
add_executable(sanitizer_canary canary.cpp)
target_link_libraries(sanitizer_canary PRIVATE kiln::kiln Threads::Threads)
kiln_set_strict(sanitizer_canary)
add_dependencies(threaded_tests sanitizer_canary)
add_test(NAME sanitizer_canary COMMAND ${CMAKE_COMMAND} -E env $<TARGET_FILE:sanitizer_canary> ${KILN_SANITIZE})
set_tests_properties(sanitizer_canary PROPERTIES LABELS threads TIMEOUT 300
  PASS_REGULAR_EXPRESSION "(data race|heap-use-after-free).*engine/runtime/" FAIL_REGULAR_EXPRESSION "went on")

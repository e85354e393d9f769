kiln_add_test(hosting THREADED LIBRARIES kiln::kiln Threads::Threads ${CMAKE_DL_LIBS} SOURCES
  exit_test.cpp fork_test.cpp lifetime_test.cpp log_test.cpp scenario.cpp thread_state_test.cpp worker_test.cpp)

# A library that compiles a kernel in a constructor, while the dynamic loader holds its lock.
add_library(hosting_early_compile MODULE early_compile.cpp)
target_link_libraries(hosting_early_compile PRIVATE kiln::kiln)
target_compile_options(hosting_early_compile PRIVATE -O0)
kiln_set_strict(hosting_early_compile)
add_dependencies(hosting_tests hosting_early_compile)
target_compile_definitions(hosting_tests PRIVATE KILN_EARLY_COMPILE="$<TARGET_FILE:hosting_early_compile>")

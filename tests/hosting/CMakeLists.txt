kiln_add_test(hosting THREADED LIBRARIES kiln::kiln Threads::Threads ${CMAKE_DL_LIBS} SOURCES
  exit_test.cpp fork_test.cpp lifetime_test.cpp log_test.cpp scenario.cpp)

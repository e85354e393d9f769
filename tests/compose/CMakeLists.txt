set(sources existing_cuda_test.cpp shared_test.cpp write_once_test.cpp)
set(libraries kiln::kiln)

if(KILN_BUILD_EXAMPLES)
  list(APPEND sources expression_test.cpp)
  list(APPEND libraries expression_tree)

  # Each checks its own results. Code that an earlier build compiled mustn't stand in for this one's.
  add_test(NAME compose_empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/cache)
  set_tests_properties(compose_empty_cache PROPERTIES FIXTURES_SETUP compose_cache)
  foreach(example expression particles)
    add_test(NAME ${example} COMMAND ${example})
    set_tests_properties(${example} PROPERTIES TIMEOUT 300
      ENVIRONMENT KILN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache FIXTURES_REQUIRED compose_cache)
    kiln_skip_without_back_end(${example})
  endforeach()
endif()

kiln_add_test(compose THREADED SOURCES ${sources} LIBRARIES ${libraries})
kiln_embed_text(compose_tests bodies.hpp)

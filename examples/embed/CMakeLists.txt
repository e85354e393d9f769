if(KILN_HAS_CUDA)
  set(toolkit ${KILN_CUDA_INCLUDE_DIR}/..)
  find_library(KILN_CUDART_STATIC cudart_static HINTS ${toolkit}/lib64 ${toolkit}/lib)
  find_program(KILN_NVCC nvcc HINTS ${toolkit}/bin)
endif()
if(NOT KILN_HAS_CUDA OR NOT KILN_CUDART_STATIC)
  message(STATUS "kiln: no CUDA runtime found, so no embed example (set CUDA_HOME to add it)")
  return()
endif()

kiln_embed_files(embed_kernels FILES kernels.cu)
set_target_properties(embed_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
kiln_add_example(embed main.cpp)
target_include_directories(embed SYSTEM PRIVATE ${KILN_CUDA_INCLUDE_DIR})
target_link_libraries(embed PRIVATE embed_kernels ${KILN_CUDART_STATIC} Threads::Threads ${CMAKE_DL_LIBS} rt)
# It takes far longer to optimise than to run.
target_compile_options(embed PRIVATE -O0)

# Only Thrust needs nvcc, which refuses host compilers that it doesn't know.
set(nvcc ${KILN_NVCC} -std=c++17 -ccbin ${CMAKE_CXX_COMPILER})
execute_process(COMMAND ${nvcc} -E -x cu /dev/null RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(refused)
  message(STATUS "kiln: no nvcc found that takes this compiler, so no Thrust in the embed example")
else()
  add_custom_command(OUTPUT thrust_vector.o DEPENDS thrust_vector.cu thrust_vector.hpp VERBATIM
    COMMAND ${nvcc} -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_75,code=sm_90
      -c ${CMAKE_CURRENT_SOURCE_DIR}/thrust_vector.cu -o thrust_vector.o)
  target_sources(embed PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/thrust_vector.o)
  target_compile_definitions(embed PRIVATE EMBED_HAS_THRUST)
endif()

if(KILN_BUILD_TESTS)
  add_test(NAME embed COMMAND embed)
  add_test(NAME embed_cpu COMMAND embed --cpu)
  # Code that an earlier build compiled mustn't stand in for this one's.
  set(cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
  add_test(NAME embed_empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${cache})
  set_tests_properties(embed_empty_cache PROPERTIES FIXTURES_SETUP embed_cache)
  set_tests_properties(embed embed_cpu PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT KILN_CACHE_DIR=${cache} FIXTURES_REQUIRED embed_cache)
  if(NOT KILN_HAS_CPU)
    set_tests_properties(embed_cpu PROPERTIES SKIP_REGULAR_EXPRESSION "kernels can't run on the CPU")
  endif()
endif()

set(sources allocation_test.cpp bind_test.cpp limits_test.cpp placement_test.cpp device_copy_test.cpp comparison_test.cpp
  pruning_test.cpp)
if(KILN_HAS_CUDA)
  list(APPEND sources context_test.cpp control_test.cpp graph_test.cpp)
endif()
kiln_add_test(launching THREADED SOURCES ${sources} LIBRARIES kiln::kiln kiln_bare_cuda Threads::Threads)
# One case reads the free memory of the whole GPU, and another needs two kernels to run at once within a time limit.
set_tests_properties(launching PROPERTIES RUN_SERIAL TRUE)

set(sources aligned_test.cpp numbers_test.cpp pointers_test.cpp references_test.cpp
  source_types_test.cpp structs_test.cpp)
if(KILN_HAS_CUDA)
  list(APPEND sources cuda_types_test.cpp tensor_map_test.cpp)
endif()
kiln_add_test(parameters SOURCES ${sources} LIBRARIES kiln::kiln kiln_bare_cuda)

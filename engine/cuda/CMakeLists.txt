if(KILN_HAS_CUDA)
  target_include_directories(kiln_engine SYSTEM PUBLIC ${KILN_CUDA_INCLUDE_DIR})
endif()

add_subdirectory(driver)
add_subdirectory(ptx)

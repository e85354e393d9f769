target_sources(kiln_engine PRIVATE ../cuda_backend.cpp)
if(KILN_HAS_CUDA)
  target_sources(kiln_engine PRIVATE
    api.cpp context.cpp cuda_device.cpp fault_channel.cpp geometry.cpp module.cpp queue.cpp workspace_grid.cpp)
else()
  target_sources(kiln_engine PRIVATE no_driver.cpp)
endif()

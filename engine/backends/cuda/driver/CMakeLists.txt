if(KILN_HAS_CUDA)
  target_sources(kiln_engine PRIVATE
    api.cpp context.cpp cuda_device.cpp fault_channel.cpp geometry.cpp workspace_grid.cpp module.cpp staging_buffer.cpp
    queue.cpp)
else()
  target_sources(kiln_engine PRIVATE no_driver.cpp)
endif()

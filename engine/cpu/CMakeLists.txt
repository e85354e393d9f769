target_sources(kiln_engine PRIVATE cpu_device.cpp cpu_queue.cpp)

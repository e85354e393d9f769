target_sources(kiln_engine PRIVATE
  dry_device.cpp)

target_sources(kiln_engine PRIVATE
  bound_launch.cpp device.cpp device_copy.cpp dispatch.cpp engine.cpp kernel.cpp launch_cache.cpp
  launcher.cpp plan.cpp range.cpp reduce.cpp stream.cpp variant.cpp variant_table.cpp)

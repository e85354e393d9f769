target_sources(kiln_engine PRIVATE
  binding.cpp bound_launch.cpp device.cpp engine.cpp kernel.cpp launcher.cpp plan.cpp residency.cpp resident.cpp site.cpp
  reduce.cpp stream.cpp variant.cpp variant_table.cpp)
target_sources(kiln_engine PRIVATE dry_device.cpp plan_table.cpp)

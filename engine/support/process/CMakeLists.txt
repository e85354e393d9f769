target_sources(kiln_engine PRIVATE
  background.cpp exit.cpp fork.cpp mutex.cpp toolchain_call.cpp)

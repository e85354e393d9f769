target_sources(kiln_engine PRIVATE
  background.cpp elf_build_id.cpp exit.cpp fork.cpp log.cpp mutex.cpp range.cpp text.cpp toolchain_call.cpp)

target_sources(kiln_engine PRIVATE elf_build_id.cpp log.cpp range.cpp text.cpp)

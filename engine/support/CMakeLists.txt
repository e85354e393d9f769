target_sources(kiln_engine PRIVATE
  elf_build_id.cpp json_writer.cpp log.cpp text.cpp text_decoder.cpp)
add_subdirectory(process)

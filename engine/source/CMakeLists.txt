target_sources(kiln_engine PRIVATE
  code_mask.cpp directives.cpp header_set.cpp host_lines.cpp identifiers.cpp kernel_source.cpp memory_files.cpp
  names.cpp text_file.cpp)

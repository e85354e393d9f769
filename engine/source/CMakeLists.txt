target_sources(kiln_engine PRIVATE code_mask.cpp directives.cpp header_set.cpp text_file.cpp)

target_sources(kiln_engine PRIVATE range.cpp text.cpp)

target_sources(kiln_engine PRIVATE log.cpp range.cpp text.cpp)

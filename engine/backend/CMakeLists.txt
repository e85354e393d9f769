target_sources(kiln_engine PRIVATE lending.cpp)

target_sources(kiln_engine PRIVATE dry_backend.cpp)

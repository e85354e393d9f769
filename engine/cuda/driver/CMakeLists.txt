target_sources(kiln_engine PRIVATE no_driver.cpp)

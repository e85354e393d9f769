kiln_add_test(source SOURCES memory_files_test.cpp source_test.cpp LIBRARIES kiln_engine)

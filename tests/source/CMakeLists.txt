kiln_add_test(source SOURCES computed_includes_test.cpp memory_files_test.cpp source_test.cpp LIBRARIES kiln_engine)

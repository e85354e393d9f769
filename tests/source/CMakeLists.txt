kiln_add_test(source SOURCES source_test.cpp LIBRARIES kiln_engine)

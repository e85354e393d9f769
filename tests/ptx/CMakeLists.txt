kiln_add_test(ptx SOURCES compiled.cpp handwritten.cpp LIBRARIES kiln_engine)

kiln_add_test(precompiled SOURCES precompiled_test.cpp LIBRARIES kiln::kiln)

kiln_add_test(attributes SOURCES bounds_test.cpp clusters_test.cpp cooperative_test.cpp LIBRARIES kiln::kiln)

kiln_add_test(reduce SOURCES prepare_test.cpp reduce_test.cpp LIBRARIES kiln::kiln Threads::Threads)

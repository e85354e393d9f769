kiln_add_test(reduce THREADED SOURCES prepare_test.cpp reduce_test.cpp LIBRARIES kiln::kiln Threads::Threads)

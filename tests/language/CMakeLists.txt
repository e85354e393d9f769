kiln_add_test(language SOURCES host_code_test.cpp own_names_test.cpp LIBRARIES kiln::kiln)

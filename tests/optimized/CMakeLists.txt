# The code that compares a launch's arguments is compiled into the host. Under __OPTIMIZE__ it is forced inline and its
# hashes become constants, so the tests of it run a second time, built as a host would build them.
kiln_add_test(optimized LIBRARIES kiln::kiln Threads::Threads SOURCES
  ../launching/comparison_test.cpp ../launching/device_copy_test.cpp
  ../results/rig.cpp ../results/random_closure.cpp ../results/property_test.cpp)
target_compile_options(optimized_tests PRIVATE -O2)

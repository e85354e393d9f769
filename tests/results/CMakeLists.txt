kiln_add_test(results THREADED LIBRARIES kiln::kiln Threads::Threads SOURCES
  rig.cpp leaves_test.cpp containers_test.cpp nesting_test.cpp rules_test.cpp folding_test.cpp placement_test.cpp
  source_test.cpp launch_test.cpp limits_test.cpp variants_test.cpp wide_test.cpp random_closure.cpp property_test.cpp)

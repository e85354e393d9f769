# Each file must fail to compile, with a message that names its type and the fix.
function(kiln_add_host_error name type fix)
  add_test(NAME host_error_${name} COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DINCLUDE=${PROJECT_SOURCE_DIR}/include -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp -DTYPE=${type} -DFIX=${fix}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake)
endfunction()

kiln_add_host_error(no_rule Thermostat "has no adapt rule.*Write KILN_ADAPT")
kiln_add_host_error(pointer_to_object Particle "isn't trivially copyable.*pass it or a smart pointer")
kiln_add_host_error(shared_member_left_out Particle "only 2 names")

add_test(NAME host_recursive_types COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -I${PROJECT_SOURCE_DIR}/include
  -c ${CMAKE_CURRENT_SOURCE_DIR}/recursive_types.cpp -o recursive_types.o)
set_tests_properties(host_recursive_types PROPERTIES TIMEOUT 120)

if(NOT TARGET ocean)
  return()
endif()

# A run passes if it agrees with the host reference at every step taken, and conserves.
function(kiln_add_ocean_test name)
  add_test(NAME ocean_${name} COMMAND ocean --steps 30 --checked-steps 30 --picture ${name}.png ${ARGN})
  kiln_use_fresh_cache(ocean ocean_${name})
  kiln_skip_without_back_end(ocean_${name})
endfunction()

kiln_add_ocean_test(order_1 --nx 37 --ny 22 --tracers 1 --order 1)
kiln_add_ocean_test(order_3 --nx 37 --ny 22 --tracers 7 --order 3 --no-slip)
kiln_add_ocean_test(order_5 --nx 37 --ny 22 --tracers 7 --order 5)
kiln_add_ocean_test(no_fold --nx 37 --ny 22 --tracers 7 --no-fold)
kiln_add_ocean_test(past_4_kb --nx 37 --ny 22 --param-limit 4096)
kiln_add_ocean_test(past_64_kb --tracers 1500 --order 1 --nx 9 --ny 8)

add_test(NAME ocean_bad_order COMMAND ocean --order 4)
set_tests_properties(ocean_bad_order PROPERTIES PASS_REGULAR_EXPRESSION "--order: 4 not in {1,3,5}")

kiln_add_test(ocean_checks SOURCES checks_test.cpp LIBRARIES ocean_model)

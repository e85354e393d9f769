add_test(NAME structure COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check)
add_test(NAME structure_refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refusals)

# The tree and its parser are a library of their own, since the tests and the benchmarks use them too.
add_library(expression_tree STATIC parser.cpp tree.cpp)
target_include_directories(expression_tree PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(expression_tree PUBLIC kiln::kiln)
kiln_set_strict(expression_tree)
kiln_compile_by_folder(expression_tree)

kiln_add_example(expression main.cpp)
target_link_libraries(expression PRIVATE expression_tree)
target_compile_definitions(expression PRIVATE EXPRESSION_DEFAULT_FILE="${CMAKE_CURRENT_SOURCE_DIR}/plankton.txt")

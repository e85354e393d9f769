# The target kiln_reference, which isn't part of `all`, writes the API reference to reference/html in the build folder.
find_program(KILN_DOXYGEN doxygen)
if(KILN_DOXYGEN)
  set(reference_dir ${PROJECT_BINARY_DIR}/reference)
  add_custom_target(kiln_reference
    # The page of a name that has gone mustn't stay.
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${reference_dir}
    COMMAND ${CMAKE_COMMAND} -E env KILN_REFERENCE_DIR=${reference_dir} KILN_VERSION=${PROJECT_VERSION}
      ${KILN_DOXYGEN} docs/Doxyfile
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Writing ${reference_dir}/html/index.html" VERBATIM)
else()
  add_custom_target(kiln_reference
    COMMAND ${CMAKE_COMMAND} -E echo "The API reference needs Doxygen: install doxygen, then configure again"
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
endif()

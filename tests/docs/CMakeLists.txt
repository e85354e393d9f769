# Compiles and runs the C++ that README.md and docs/*.md show, follows their links, and checks the API reference.
#
# A block is named after its language, where readers don't see it: ```cpp my_name. In docs/my-page.md, that gives
#   my_page.my_name.inc    the block as code
#   my_page.my_name.text   the block as a string literal: a kernel's source, or output in a block of ```text my_name
# pages/my_page.cpp includes one of them, with the variables that the block needs before it and checks after it. All of
# pages/ is one translation unit, so the names of types differ between pages. Errors give the page's own line.
#
# A block with a `main` is listed in `programs` below, and must print the page's ```text my_name_output.
# Code for another library, which isn't installed, is marked ```cpp foreign. Any other C++ block fails the build.
set(programs readme.warm tutorial.lesson1 tutorial.lesson2 tutorial.lesson3 tutorial.lesson4 tutorial.lesson5)

add_test(NAME reference COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_reference ${PROJECT_SOURCE_DIR})
add_test(NAME reference_refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/reference_refusals)
set_tests_properties(reference reference_refusals PROPERTIES SKIP_RETURN_CODE 77)

find_program(KILN_AWK awk)
if(NOT KILN_AWK)
  message(STATUS "kiln: no awk found, so the manual isn't tested")
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB contexts CONFIGURE_DEPENDS pages/*.cpp)
list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE page_files)

set(blocks ${CMAKE_CURRENT_BINARY_DIR}/blocks)
list(TRANSFORM programs REPLACE ".+" "${blocks}/\\0.cpp" OUTPUT_VARIABLE program_sources)
list(JOIN programs " " program_names)
add_custom_command(OUTPUT ${blocks}/pages.cpp ${program_sources}
  # A block that has left its page mustn't stay here.
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${blocks}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${blocks}
  COMMAND ${CMAKE_COMMAND} -E env out=${blocks} contexts=tests/docs/pages programs=${program_names}
    ${KILN_AWK} -f tests/docs/extract_blocks.awk ${pages}
  DEPENDS ${page_files} ${contexts} extract_blocks.awk
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Extracting the manual's code" VERBATIM)
add_custom_target(manual_blocks DEPENDS ${blocks}/pages.cpp)

kiln_embed_files(app_kernels FILES embedded BASE_DIRS embedded)
kiln_add_test(manual SOURCES ${blocks}/pages.cpp LIBRARIES kiln::kiln app_kernels)
target_include_directories(manual_tests PRIVATE ${blocks})
add_dependencies(manual_tests manual_blocks)
# The manual's code is written for its readers, not for clang-tidy. pages.cpp is a unity file already.
set_target_properties(manual_tests app_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

foreach(program IN LISTS programs)
  string(MAKE_C_IDENTIFIER manual_${program} target)
  add_executable(${target} ${blocks}/${program}.cpp)
  add_dependencies(${target} manual_blocks)
  target_link_libraries(${target} PRIVATE kiln::kiln)
  target_compile_options(${target} PRIVATE -O0)
  kiln_set_strict(${target})
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME ${target}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_output $<TARGET_FILE:${target}> ${blocks}/${program}_output.txt)
  kiln_skip_without_back_end(${target})
endforeach()

if(TARGET kiln_command)
  add_test(NAME manual_tutorial_session COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tutorial_session
    $<TARGET_FILE:manual_tutorial_lesson5> $<TARGET_FILE:kiln_command>)
  kiln_skip_without_back_end(manual_tutorial_session)
endif()

add_test(NAME manual_links COMMAND tests/docs/check_links ${pages} CONTRIBUTING.md
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME manual_refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/refusals)

# Compiles SOURCE, and passes if there is just one error, which matches FIX and comes from an instantiation for TYPE.
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only -I${INCLUDE} ${SOURCE}
  RESULT_VARIABLE status ERROR_VARIABLE log)
string(REGEX MATCHALL ": error: " errors "${log}")
list(LENGTH errors count)
string(REGEX MATCH ": error: [^\n]*" error "${log}")
if(status EQUAL 0 OR NOT count EQUAL 1 OR NOT error MATCHES "${FIX}" OR NOT log MATCHES "(T = |<)${TYPE}[]>;]")
  message(FATAL_ERROR "wanted one error, for ${TYPE}, that matches \"${FIX}\". The compiler said:\n${log}")
endif()

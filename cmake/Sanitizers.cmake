# KILN_SANITIZE instruments all that this project builds. The sanitize-* presets set it.
set(KILN_SANITIZE "" CACHE STRING "Build with a sanitizer: address (with undefined behaviour), thread, or nothing")
set_property(CACHE KILN_SANITIZE PROPERTY STRINGS "" address thread)

if(KILN_SANITIZE STREQUAL "address")
  set(kiln_sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(KILN_SANITIZE STREQUAL "thread")
  set(kiln_sanitizer_flags -fsanitize=thread)
elseif(KILN_SANITIZE)
  message(FATAL_ERROR "KILN_SANITIZE is \"${KILN_SANITIZE}\": set it to address or thread, or leave it empty")
else()
  return()
endif()

# ThreadSanitizer skips the plug-in. It inlines code from oneTBB and LLVM, whose libraries aren't instrumented, so their
# synchronisation would go unseen and be reported as races.
set(kiln_unseen "$<AND:$<STREQUAL:${KILN_SANITIZE},thread>,$<STREQUAL:$<TARGET_PROPERTY:NAME>,kiln_cpu_plugin>>")
add_compile_options("$<$<NOT:${kiln_unseen}>:${kiln_sanitizer_flags}>" -fno-omit-frame-pointer)
add_link_options(${kiln_sanitizer_flags})

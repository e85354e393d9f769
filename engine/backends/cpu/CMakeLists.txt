# The device and the launches are part of the library; all that needs LLVM or oneTBB is in the plug-in.
kiln_add_folders(.)
kiln_embed_text(kiln_engine abi.hpp)
foreach(part demand standard math cuda atomics iterations workspace)
  kiln_embed_text(kiln_engine prelude/${part}.hpp)
endforeach()

set(plugin_name kiln-cpu-${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The kiln command links the engine statically, so it looks for the plug-in relative to its own folder. It needs that
# relative path both as installed and as built.
get_filename_component(bin "${CMAKE_INSTALL_BINDIR}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
get_filename_component(lib "${CMAKE_INSTALL_LIBDIR}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH as_installed "${bin}" "${lib}")
set(as_built "$<PATH:RELATIVE_PATH,$<TARGET_FILE_DIR:kiln>,$<TARGET_FILE_DIR:kiln_command>>")
set_property(SOURCE plugin_loader.cpp TARGET_DIRECTORY kiln_engine PROPERTY COMPILE_DEFINITIONS
  "KILN_CPU_PLUGIN_NAME=\"lib${plugin_name}.so\"" "KILN_BIN_TO_LIB=\"${as_installed}\""
  "KILN_BUILT_BIN_TO_LIB=\"$<$<TARGET_EXISTS:kiln_command>:${as_built}>\"")

set(KILN_HAS_CPU OFF CACHE INTERNAL "Whether the CPU plug-in is built")
if(KILN_WITH_LLVM)
  add_subdirectory(plugin)
endif()

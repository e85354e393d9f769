# The device and the launches are part of the library; all that needs LLVM or oneTBB is in the plug-in.
target_sources(kiln_engine PRIVATE
  cpu_compiler.cpp cpu_device.cpp cpu_module.cpp cpu_queue.cpp fork_watch.cpp invocation.cpp lent_launch.cpp
  plugin_loader.cpp scheduler.cpp)
kiln_embed_text(kiln_engine abi.hpp)
foreach(part demand standard math cuda atomics iterations lending)
  kiln_embed_text(kiln_engine prelude/${part}.hpp)
endforeach()

set(plugin_name kiln-cpu-${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(plugin_loader.cpp TARGET_DIRECTORY kiln_engine PROPERTIES
  COMPILE_DEFINITIONS "KILN_CPU_PLUGIN_NAME=\"lib${plugin_name}.so\";KILN_BIN_TO_LIB=\"${bin_to_lib}\"")

set(KILN_HAS_CPU OFF CACHE INTERNAL "Whether the CPU plug-in is built")
if(KILN_WITH_LLVM)
  add_subdirectory(plugin)
endif()

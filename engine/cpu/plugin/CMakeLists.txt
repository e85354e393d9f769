find_package(LLVM 19.1 CONFIG QUIET PATHS /usr/lib/llvm-19 /usr/lib64/llvm19)
find_package(TBB 2021 CONFIG QUIET COMPONENTS tbb)
if(LLVM_FOUND)
  find_library(KILN_CLANG_LIBRARY NAMES clang-cpp libclang-cpp.so.19.1 PATHS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH)
  find_path(KILN_CLANG_INCLUDE_DIR clang/Frontend/CompilerInstance.h PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
  find_path(KILN_CLANG_RESOURCE_DIR include/stddef.h NO_DEFAULT_PATH
    PATHS ${LLVM_LIBRARY_DIR}/clang/19 ${LLVM_INSTALL_PREFIX}/lib/clang/19 /usr/lib/clang/19)
endif()
if(NOT (LLVM_FOUND AND TARGET LLVM AND LLVM_ENABLE_RTTI AND TBB_FOUND
        AND KILN_CLANG_LIBRARY AND KILN_CLANG_INCLUDE_DIR AND KILN_CLANG_RESOURCE_DIR))
  message(STATUS "kiln: no LLVM 19, Clang 19 or oneTBB found, so no kernels on the CPU (install llvm-19-dev, "
                 "libclang-19-dev, libclang-cpp19-dev, libclang-common-19-dev and libtbb-dev)")
  return()
endif()
set(KILN_HAS_CPU ON CACHE INTERNAL "Whether the CPU plug-in is built")

add_library(kiln_cpu_plugin MODULE
  compile.cpp flags.cpp job_files.cpp link.cpp lockstep_plan.cpp lockstep_rewrite.cpp passes.cpp plugin.cpp
  system_symbols.cpp ../../support/elf_build_id.cpp)
target_include_directories(kiln_cpu_plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(kiln_cpu_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${KILN_CLANG_INCLUDE_DIR})
target_compile_definitions(kiln_cpu_plugin PRIVATE KILN_CLANG_RESOURCE_DIR="${KILN_CLANG_RESOURCE_DIR}")
# The time is spent inside LLVM's own libraries, so optimising this code harder only slows the build.
target_compile_options(kiln_cpu_plugin PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(kiln_cpu_plugin PRIVATE ${KILN_CLANG_LIBRARY} LLVM TBB::tbb ${CMAKE_DL_LIBS})
target_link_options(kiln_cpu_plugin PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(kiln_cpu_plugin PROPERTIES
  OUTPUT_NAME ${plugin_name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH_USE_LINK_PATH ON)
kiln_set_strict(kiln_cpu_plugin)
kiln_set_hidden(kiln_cpu_plugin)
kiln_compile_by_folder(kiln_cpu_plugin)
add_dependencies(kiln kiln_cpu_plugin)
install(TARGETS kiln_cpu_plugin LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

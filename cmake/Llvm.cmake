# Finds LLVM 19 and its Clang. LLVM's package file is read, not run: that would take a C compiler, fill a parent's cache
# with LLVM's own dependencies, and replace the LLVM_DIR of a parent that uses another LLVM.
function(kiln_check_llvm result folder)
  file(STRINGS "${folder}/LLVMConfig.cmake" facts
    REGEX "^set\\(LLVM_(VERSION_MAJOR 19|ENABLE_RTTI ([Oo][Nn]|TRUE|YES|1))\\)")
  list(LENGTH facts count)
  if(NOT count EQUAL 2)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

block()
  set(suffixes lib/cmake/llvm lib64/cmake/llvm)
  find_path(KILN_LLVM_DIR NAMES LLVMConfig.cmake VALIDATOR kiln_check_llvm PATH_SUFFIXES ${suffixes}
    PATHS ${LLVM_DIR} ${LLVM_ROOT} ENV LLVM_DIR ENV LLVM_ROOT NO_DEFAULT_PATH)
  find_path(KILN_LLVM_DIR NAMES LLVMConfig.cmake VALIDATOR kiln_check_llvm PATH_SUFFIXES ${suffixes}
    PATHS /usr/lib/llvm-19 /usr/lib64/llvm19)
  if(KILN_LLVM_DIR)
    file(REAL_PATH "${KILN_LLVM_DIR}" config)
    get_filename_component(lib "${config}/../.." ABSOLUTE)
    cmake_path(GET lib PARENT_PATH prefix)
    find_library(KILN_LLVM_LIBRARY NAMES LLVM-19 libLLVM.so.19.1 PATHS ${lib} NO_DEFAULT_PATH)
    find_library(KILN_CLANG_LIBRARY NAMES clang-cpp libclang-cpp.so.19.1 PATHS ${lib} NO_DEFAULT_PATH)
    find_path(KILN_CLANG_INCLUDE_DIR clang/Frontend/CompilerInstance.h PATHS ${prefix}/include NO_DEFAULT_PATH)
    find_path(KILN_CLANG_RESOURCE_DIR include/stddef.h NO_DEFAULT_PATH
      PATHS ${lib}/clang/19 ${prefix}/lib/clang/19 /usr/lib/clang/19)
  endif()
endblock()

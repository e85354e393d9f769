# kiln_embed_files(<name> FILES <file or folder>... [BASE_DIRS <folder>...])
#
# Adds the static library <name>, whose header <name>.hpp declares `std::vector<kiln::MemoryFile> <name>()`, for
# KernelOptions::files. A file is named by its path from the nearest base folder that holds it: by default the current
# source or binary folder. A folder stands for every file below it, except those hidden by a leading dot.
cmake_policy(VERSION 3.20...3.25)

function(kiln_embed_files name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;BASE_DIRS")
  if(NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "kiln_embed_files: \"${name}\" also names a C++ function, so it must be an identifier")
  endif()
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_FILES)
    message(FATAL_ERROR "kiln_embed_files: write (${name} FILES <file or folder>... [BASE_DIRS <folder>...])")
  endif()
  if(NOT DEFINED arg_BASE_DIRS)
    set(arg_BASE_DIRS "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  set(files "")
  foreach(path IN LISTS arg_FILES)
    if(path STREQUAL "")
      message(FATAL_ERROR "kiln_embed_files: one of the FILES of ${name} is an empty string")
    endif()
    kiln_embed_require_trackable("${path}")
    get_filename_component(path "${path}" ABSOLUTE)
    if(IS_DIRECTORY "${path}")
      kiln_embed_list_folder(path "${path}")
    endif()
    list(APPEND files ${path})
  endforeach()
  list(REMOVE_DUPLICATES files)

  set(names "")
  set(listing "")
  foreach(file IN LISTS files)
    kiln_embed_name_file(file_name "${file}" "${arg_BASE_DIRS}")
    if(file_name IN_LIST names)
      message(FATAL_ERROR "kiln_embed_files: \"${file}\" and a file in another base folder are both \"${file_name}\"")
    endif()
    list(APPEND names "${file_name}")
    string(APPEND listing "${file_name}\n${file}\n")
  endforeach()

  # Paths reach the script in a file, so that no shell sees them.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.embedded")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteEmbedded.cmake")
  file(CONFIGURE OUTPUT "${folder}/files.txt" CONTENT "@listing@" @ONLY)
  file(CONFIGURE OUTPUT "${folder}/include/${name}.hpp" @ONLY CONTENT [=[
// Written by kiln_embed_files.
#pragma once

#include <kiln/options.hpp>

#include <vector>

[[nodiscard]] std::vector<kiln::MemoryFile> @name@();
]=])
  add_custom_command(OUTPUT "${folder}/${name}.cpp"
    COMMAND "${CMAKE_COMMAND}" -D "name=${name}" -D "folder=${folder}" -P "${script}"
    DEPENDS ${files} "${folder}/files.txt" "${script}"
    COMMENT "Embedding the files of ${name}" VERBATIM)
  add_library(${name} STATIC "${folder}/${name}.cpp")
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  target_link_libraries(${name} PUBLIC kiln::kiln)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# These characters are syntax to CMake, Make or Ninja, which would miss an edit of the file or fail obscurely.
function(kiln_embed_require_trackable path)
  string(REGEX REPLACE "\\[[^][/]*\\]" "" unpaired "${path}")
  if(path MATCHES "[;\\\"|:\t\r\n]|\\$[<(]|\\$[A-Z]*{|[) ]$" OR unpaired MATCHES "[][]")
    message(FATAL_ERROR "kiln_embed_files: build tools can't track \"${path}\". Rename it without "
                        "; \\ \" | : \$< \$( \${, tabs, line ends, a lone bracket, or a final space or )")
  endif()
endfunction()

function(kiln_embed_list_folder result folder)
  string(REGEX REPLACE "[[*?]" "[\\0]" literal "${folder}")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE "${folder}" "${literal}/*")
  list(FILTER found EXCLUDE REGEX "(^|/)\\.")
  if(found STREQUAL "")
    message(FATAL_ERROR "kiln_embed_files: the folder \"${folder}\" holds no file")
  endif()
  set(files "")
  foreach(file IN LISTS found)
    kiln_embed_require_trackable("${file}")
    if(NOT EXISTS "${folder}/${file}")
      message(FATAL_ERROR "kiln_embed_files: build tools can't track \"${folder}/${file}\". It is a broken link, or "
                          "its real name has ; or \\")
    endif()
    # A link to a folder is listed, and not entered.
    set(file "${folder}/${file}")
    if(IS_DIRECTORY "${file}")
      kiln_embed_list_folder(file "${file}")
    endif()
    list(APPEND files ${file})
  endforeach()
  set(${result} "${files}" PARENT_SCOPE)
endfunction()

function(kiln_embed_name_file result file bases)
  set(nearest "")
  foreach(base IN LISTS bases)
    get_filename_component(base "${base}" ABSOLUTE)
    cmake_path(IS_PREFIX base "${file}" holds)
    if(holds AND base STRGREATER nearest)
      set(nearest "${base}")
    endif()
  endforeach()
  if(nearest STREQUAL "")
    message(FATAL_ERROR "kiln_embed_files: \"${file}\" lies in no base folder. Add one that holds it to BASE_DIRS")
  endif()
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${nearest}")
  set(${result} "${file}" PARENT_SCOPE)
endfunction()

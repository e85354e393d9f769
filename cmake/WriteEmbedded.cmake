# cmake -D name=<name> -D folder=<folder> -P WriteEmbedded.cmake
# The build step of kiln_embed_files. Writes <name>.cpp from files.txt, in which lines of names and paths alternate.
cmake_policy(VERSION 3.20...3.25)

# Every byte is an escape, so that no text or name can end its literal or depend on an encoding.
function(as_string result hex)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REPEAT "." 56 line)
  string(REGEX REPLACE "${line}" "\\0\"\n    \"" text "${hex}")
  string(REGEX REPLACE "[0-9a-f][0-9a-f]" "\\\\x\\0" text "${text}")
  set(${result} "std::string(\n    \"${text}\", ${size})" PARENT_SCOPE)
endfunction()

file(READ "${folder}/files.txt" listing)
string(REGEX MATCHALL "[^\n]+" listing "${listing}")
set(statements "")
while(NOT listing STREQUAL "")
  list(POP_FRONT listing file_name path)
  string(HEX "${file_name}" hex)
  as_string(file_name "${hex}")
  file(READ "${path}" hex HEX)
  as_string(bytes "${hex}")
  string(APPEND statements "  files.push_back({${file_name}, ${bytes}});\n")
endwhile()

file(WRITE "${folder}/${name}.cpp" "// Written by kiln_embed_files.
#include \"include/${name}.hpp\"

#pragma GCC diagnostic ignored \"-Woverlength-strings\"

std::vector<kiln::MemoryFile> ${name}() {
  std::vector<kiln::MemoryFile> files;
${statements}  return files;
}
")

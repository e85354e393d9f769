# kiln_embed_text(<target> <file>) writes embedded/<file name>.inc, a string literal of the file, for the target:
#   constexpr std::string_view text =
#   #include "embedded/<file name>.inc"
#       ;
function(kiln_embed_text target file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" text)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/generated")
  file(CONFIGURE OUTPUT "${folder}/embedded/${name}.inc" CONTENT "R\"kiln_embed(@text@)kiln_embed\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

kiln_embed_text(kiln_engine workspace_abi.hpp)

file(GLOB backends CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(backend IN LISTS backends)
  cmake_path(GET backend PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# Sets kiln up inside another project. These settings stay in kiln's folders, and none goes into the parent's cache.

# project() gives kiln's version to a parent that has none. Undo that, or the parent's packages would be named for it.
if(kiln_parent_version STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# Including GNUInstallDirs would move the parent's installed files too, so use the folders that install() defaults to.
foreach(folder bin lib include)
  string(TOUPPER CMAKE_INSTALL_${folder}DIR variable)
  if(NOT ${variable})
    set(${variable} ${folder})
  endif()
endforeach()

# A parent that chose no optimisation still gets a fast launch.
if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  add_compile_options($<$<STREQUAL:$<CONFIG>,>:-O2>)
endif()

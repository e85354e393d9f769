# What kiln needs inside another project. It all stays in kiln's folders, and nothing goes into the parent's cache.

# project() has lent kiln's version to a parent that has none, and its packages would be named for it.
if(kiln_parent_version STREQUAL "")
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# What install() takes without GNUInstallDirs, which would move the parent's files too.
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

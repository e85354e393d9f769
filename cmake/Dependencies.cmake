# Only xxHash is required. Headers are found with find_path, so CMAKE_INCLUDE_PATH can point at any of them.
find_package(Threads REQUIRED)

find_path(KILN_XXHASH_INCLUDE_DIR xxhash.h)
if(NOT KILN_XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "kiln needs xxhash.h: install libxxhash-dev, or add its folder to CMAKE_INCLUDE_PATH")
endif()

# The driver and NVRTC are opened at run time, so the build needs their headers and links neither.
set(KILN_HAS_CUDA OFF)
if(KILN_WITH_CUDA)
  find_path(KILN_CUDA_INCLUDE_DIR nvrtc.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH ENV CONDA_PREFIX
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
  if(KILN_CUDA_INCLUDE_DIR AND EXISTS "${KILN_CUDA_INCLUDE_DIR}/cudaTypedefs.h")
    set(KILN_HAS_CUDA ON)
  else()
    message(STATUS "kiln: no CUDA toolkit found, so no GPU back end (set CUDA_HOME to add it)")
  endif()
endif()

# Finds oneTBB, and caches its folder in KILN_TBB_DIR, since TBB_DIR in a parent's cache would decide the parent's own search.
macro(kiln_find_tbb)
  if(DEFINED TBB_DIR)
    find_package(TBB 2021 CONFIG QUIET COMPONENTS tbb)
  else()
    find_package(TBB 2021 CONFIG QUIET COMPONENTS tbb HINTS ${KILN_TBB_DIR})
    set(KILN_TBB_DIR "${TBB_DIR}" CACHE INTERNAL "Where oneTBB's package file was found")
    unset(TBB_DIR CACHE)
  endif()
endmacro()

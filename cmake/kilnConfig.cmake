# What find_package(kiln) reads: the target kiln::kiln and the function kiln_embed_files.
include("${CMAKE_CURRENT_LIST_DIR}/kilnTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/EmbedFiles.cmake")

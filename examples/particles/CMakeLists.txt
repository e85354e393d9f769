kiln_add_example(particles main.cpp)
target_include_directories(particles PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(particles PRIVATE PARTICLES_INCLUDE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

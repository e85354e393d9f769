target_sources(kiln_engine PRIVATE
  argument_buffer.cpp description.cpp recording.cpp snapshot.cpp value.cpp)

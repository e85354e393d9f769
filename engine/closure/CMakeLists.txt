target_sources(kiln_engine PRIVATE
  demotion.cpp description.cpp layout.cpp leaf_source.cpp mirrors.cpp packer.cpp pattern.cpp placement.cpp
  shape.cpp shape_builder.cpp shape_codec.cpp value.cpp walk_buffer.cpp)

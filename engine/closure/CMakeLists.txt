target_sources(kiln_engine PRIVATE
  demotion.cpp description.cpp enum_source.cpp layout.cpp leaf_source.cpp methods_source.cpp mirrors.cpp packer.cpp
  pattern.cpp placement.cpp private_arrays.cpp private_source.cpp
  shape.cpp shape_builder.cpp shape_codec.cpp shared_struct.cpp snapshot.cpp trace.cpp value.cpp walk_buffer.cpp)

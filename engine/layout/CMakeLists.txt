target_sources(kiln_engine PRIVATE
  demotion.cpp layout.cpp packer.cpp placement.cpp private_arrays.cpp shape.cpp shape_builder.cpp shape_codec.cpp
  shared_struct.cpp)

target_sources(kiln_engine PRIVATE
  compile_request.cpp leaf_source.cpp methods_source.cpp mirrors.cpp module_source.cpp named_types.cpp
  parameter_check.cpp private_source.cpp template_name.cpp workspace_source.cpp)
foreach(part prelude arrays bounds message totals private_arrays)
  kiln_embed_text(kiln_engine prelude/${part}.hpp)
endforeach()

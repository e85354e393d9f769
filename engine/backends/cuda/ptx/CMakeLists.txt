target_sources(kiln_engine PRIVATE
  control_flow.cpp divergence.cpp lexer.cpp memory.cpp opcodes.cpp parser.cpp reconvergence.cpp ssa.cpp value.cpp)

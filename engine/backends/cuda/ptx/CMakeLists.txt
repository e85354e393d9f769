target_sources(kiln_engine PRIVATE
  control_flow.cpp data_flow.cpp divergence.cpp frame.cpp lexer.cpp memory.cpp opcodes.cpp parser.cpp
  reconvergence.cpp ssa.cpp stack_object.cpp value.cpp)

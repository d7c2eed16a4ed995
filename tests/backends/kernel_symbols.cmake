# A symbol that two builds of the kernels share lets the linker put AVX code on the baseline's path.
execute_process(COMMAND ${NM} --demangle --defined-only --extern-only ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9a-f]+ [TW] [^\n]+" functions "${listing}")
if(NOT functions)
  message(FATAL_ERROR "nm listed no functions")
endif()
list(FILTER functions EXCLUDE REGEX "enginebench::cpu::${ISA}::")
if(functions)
  message(FATAL_ERROR "These are outside the namespace ${ISA}: ${functions}")
endif()

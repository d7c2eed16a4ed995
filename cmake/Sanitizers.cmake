option(ENGINEBENCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ENGINEBENCH_FUZZ "The same, and build the libFuzzer targets, which need Clang" OFF)
if(NOT ENGINEBENCH_SANITIZE AND NOT ENGINEBENCH_FUZZ)
  return()
endif()

set(ENGINEBENCH_CUDA OFF)  # every build with CUDA sanitizes that backend, in tests/cuda/sim
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_link_options(${sanitizers})
add_compile_options(${sanitizers} -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS
  $<$<BOOL:${ENGINEBENCH_FUZZ}>:-fsanitize=fuzzer-no-link>)
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ${ENGINEBENCH_FUZZ})  # Clang leaves its runtime out of plug-ins

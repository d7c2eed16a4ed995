# Most of a small source's time goes to headers and templates, which a batch of sources shares.
option(CMAKE_UNITY_BUILD "Compile the sources of a target in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Sources in a batch; more need more memory")

# It keeps each object by the content of all that went into it.
find_program(ENGINEBENCH_CCACHE ccache)
if(ENGINEBENCH_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without a run of the preprocessor, which would slow every miss.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 ${ENGINEBENCH_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

cmake_minimum_required(VERSION 3.22)
project(enginebench VERSION 0.1.0 LANGUAGES CXX)

option(ENGINEBENCH_TESTS "Build the tests" ON)
option(ENGINEBENCH_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The kernels ask for -O3 themselves; elsewhere it would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${ENGINEBENCH_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/Dependencies.cmake)

add_subdirectory(core)
add_subdirectory(backends/reference)
add_subdirectory(backends/cpu)
add_subdirectory(models)
add_subdirectory(runtime)
add_subdirectory(tools/cli)
if(ENGINEBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

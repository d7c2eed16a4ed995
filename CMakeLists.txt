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
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # for the library and the plug-ins
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # CUDA or oneDNN may be in a prefix of their own

# The kernels ask for -O3 themselves; elsewhere it would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(warnings -Wall -Wextra -Wpedantic $<$<BOOL:${ENGINEBENCH_WERROR}>:-Werror>)
# Only the kernels may fuse multiplications and additions, so that the rest rounds alike on Arm.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-ffp-contract=off;-fno-semantic-interposition>")
add_compile_definitions(ENGINEBENCH_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

if(SKBUILD)
  # pip installs no system packages, so this names all that are missing at once.
  execute_process(COMMAND bash -c [[source tools/scripts/setup.sh && missing_packages "${libraries[@]}"]]
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(missing AND NOT DEFINED ENV{CONDA_PREFIX})
    message(FATAL_ERROR "enginebench is compiled with libraries of the system. First run:\n"
      "  sudo apt-get install --no-install-recommends ${missing}")
  endif()
endif()

include(cmake/BuildSpeed.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(core)
add_subdirectory(backends/reference)
add_subdirectory(backends/cpu)
add_subdirectory(models)
add_subdirectory(runtime)
add_subdirectory(tools)
if(TARGET enginebench_mpi)
  add_dependencies(enginebench enginebench_mpi)
endif()
if(ENGINEBENCH_CUDA_MISSING)
  message(NOTICE "Building without the CUDA plug-in, for lack of ${ENGINEBENCH_CUDA_MISSING}")
else()
  add_subdirectory(backends/cuda)
  add_dependencies(enginebench enginebench_cuda)
endif()
if(SKBUILD)  # pip is building a wheel
  add_subdirectory(python)
else()
  add_subdirectory(tools/packaging)
endif()
if(ENGINEBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# The MPI plug-in. The folder's other sources are part of the runtime.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "Building without the MPI plug-in, for lack of MPI")
  return()
endif()
add_library(enginebench_mpi MODULE mpi_plugin.cpp)
target_link_libraries(enginebench_mpi PRIVATE enginebench_core MPI::MPI_CXX)
target_link_options(enginebench_mpi PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(enginebench_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/enginebench)

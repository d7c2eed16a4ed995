# Looks for nvcc, cuBLASLt, cuDNN and NCCL in a toolkit, a conda environment or NVIDIA's wheels.
# It sets ENGINEBENCH_CUDA_MISSING to what it lacks, or else defines the nvidia:: targets.

option(ENGINEBENCH_CUDA "Build the CUDA plug-in if NVIDIA's compiler and libraries are found" ON)
set(CUDA_ROOT "" CACHE PATH "Prefix of a CUDA to use in place of the one on the PATH")
set(ENGINEBENCH_CUDA_MISSING "")
if(NOT ENGINEBENCH_CUDA)
  set(ENGINEBENCH_CUDA_MISSING "ENGINEBENCH_CUDA=ON")
  return()
endif()

execute_process(COMMAND python3 -c "import nvidia; print(';'.join(nvidia.__path__), end='')"
  OUTPUT_VARIABLE wheel_roots ERROR_QUIET)
set(prefixes ${CUDA_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX})
foreach(root IN LISTS wheel_roots)
  list(APPEND prefixes ${root}/cu13 ${root}/cublas ${root}/cudnn ${root}/nccl)
endforeach()

# Unlike check_language, this looks again at the next run if it finds nothing.
find_program(ENGINEBENCH_NVCC nvcc HINTS ${CUDA_ROOT} PATHS ${prefixes} /usr/local/cuda PATH_SUFFIXES bin)
if(DEFINED CMAKE_CUDA_COMPILER)
  set(ENGINEBENCH_NVCC ${CMAKE_CUDA_COMPILER})
elseif(NOT ENGINEBENCH_NVCC)
  set(ENGINEBENCH_CUDA_MISSING nvcc)
  return()
endif()
execute_process(COMMAND ${ENGINEBENCH_NVCC} --version OUTPUT_VARIABLE nvcc_banner ERROR_QUIET)
if(NOT nvcc_banner MATCHES "release (1[23])\\.([0-9]+)")
  set(ENGINEBENCH_CUDA_MISSING "an nvcc of CUDA 12 or 13")
  return()
endif()
set(cuda_major ${CMAKE_MATCH_1})
set(cuda_version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})

get_filename_component(toolkit ${ENGINEBENCH_NVCC}/../.. ABSOLUTE)
list(PREPEND prefixes ${toolkit} ${toolkit}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux
  ${toolkit}/targets/sbsa-linux)
set(nvidia_includes "")
set(nvidia_libraries "")
# Wheels have only the names with a version.
set(headers cublasLt.h cudnn.h nccl.h)
set(files libcublasLt.so.${cuda_major} libcudnn.so.9 libnccl.so.2)
foreach(header file IN ZIP_LISTS headers files)
  find_path(NVIDIA_${header} ${header} HINTS ${prefixes} PATH_SUFFIXES include)
  find_library(NVIDIA_${file} ${file} HINTS ${prefixes} PATH_SUFFIXES lib64 lib)
  if(NOT NVIDIA_${header} OR NOT NVIDIA_${file})
    set(ENGINEBENCH_CUDA_MISSING "${header} with ${file}")
    return()
  endif()
  list(APPEND nvidia_includes ${NVIDIA_${header}})
  list(APPEND nvidia_libraries ${NVIDIA_${file}})
endforeach()

# A wheel's nvcc looks for the static runtime in a lib64 that is not there.
if(EXISTS ${toolkit}/lib/libcudart_static.a AND NOT CMAKE_CUDA_FLAGS MATCHES "-L")
  string(APPEND CMAKE_CUDA_FLAGS " -L${toolkit}/lib")
endif()

# nvcc refuses a host compiler that is too new for it, and the CPU's build must survive that.
if(NOT ENGINEBENCH_NVCC_WORKS)
  file(WRITE ${PROJECT_BINARY_DIR}/CMakeFiles/probe.cu "#include <cuda_bf16.h>\n")
  if(DEFINED CMAKE_CUDA_HOST_COMPILER)
    set(host_compiler -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  execute_process(COMMAND ${ENGINEBENCH_NVCC} ${host_compiler} -c probe.cu
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/CMakeFiles
    RESULT_VARIABLE nvcc_status OUTPUT_QUIET ERROR_VARIABLE nvcc_words)
  if(NOT nvcc_status EQUAL 0)
    message(WARNING "No CUDA plug-in, as ${ENGINEBENCH_NVCC} fails: ${nvcc_words}")
    set(ENGINEBENCH_CUDA_MISSING "an nvcc that works")
    return()
  endif()
  set(ENGINEBENCH_NVCC_WORKS ON CACHE INTERNAL "")
endif()

# A card also runs the code for a lower minor version, and a later one compiles the PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80)
  if(cuda_major EQUAL 12)
    list(PREPEND CMAKE_CUDA_ARCHITECTURES 50-real 60-real 70-real)
  endif()
  # The kernels use nothing newer than 8.0, so its PTX serves later cards too and builds sooner.
  set(ENGINEBENCH_LATER_GPUS -gencode=arch=compute_80,code=sm_90)
  if(cuda_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND ENGINEBENCH_LATER_GPUS
      -gencode=arch=compute_80,code=sm_100 -gencode=arch=compute_80,code=sm_120)
  endif()
endif()
set(CMAKE_CUDA_COMPILER ${ENGINEBENCH_NVCC})
enable_language(CUDA)

string(REGEX MATCHALL "[0-9]+" capabilities "${CMAKE_CUDA_ARCHITECTURES}")
list(SORT capabilities COMPARE NATURAL)
list(APPEND capabilities 50)  # for "native" and "all", which name no number
list(GET capabilities 0 ENGINEBENCH_OLDEST_GPU)

add_library(nvidia::headers INTERFACE IMPORTED)
target_include_directories(nvidia::headers INTERFACE
  ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${nvidia_includes})
add_library(nvidia::libraries INTERFACE IMPORTED)
target_link_libraries(nvidia::libraries INTERFACE ${nvidia_libraries})

# conda-forge's libraries need the newer C++ runtime that comes with them, and a process keeps the
# one that its program started with.
get_filename_component(nccl_folder ${NVIDIA_libnccl.so.2} DIRECTORY)
if(EXISTS ${nccl_folder}/../conda-meta AND EXISTS ${nccl_folder}/libstdc++.so.6)
  link_libraries(${nccl_folder}/libstdc++.so.6)
endif()

# What goes into the wheels. The program and the module both find the plug-in in ../lib/enginebench.
if(TARGET enginebench_cuda)
  set(nvidia $ORIGIN/../../../nvidia)  # where NVIDIA's own wheels put their libraries
  set_target_properties(enginebench_cuda PROPERTIES
    INSTALL_RPATH "${nvidia}/cu13/lib;${nvidia}/cudnn/lib;${nvidia}/nccl/lib")
  install(TARGETS enginebench_cuda LIBRARY DESTINATION enginebench/lib/enginebench COMPONENT cuda)
endif()

if(SKBUILD_PROJECT_NAME STREQUAL "enginebench_cuda")
  if(ENGINEBENCH_CUDA_MISSING)
    message(FATAL_ERROR "The wheel for NVIDIA GPUs needs ${ENGINEBENCH_CUDA_MISSING}")
  elseif(NOT cuda_major EQUAL 13)
    message(FATAL_ERROR "The wheel for NVIDIA GPUs is for CUDA 13. With CUDA ${cuda_major}, run "
      "pip install . -C cmake.define.ENGINEBENCH_CUDA=ON")
  elseif(NOT SKBUILD_PROJECT_VERSION STREQUAL PROJECT_VERSION)
    message(FATAL_ERROR "Set the versions in python/cuda/pyproject.toml to ${PROJECT_VERSION}")
  endif()
  set_target_properties(enginebench_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH OFF)
  return()
endif()

find_package(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python's headers are missing. First run:\n  sudo apt-get install python3-dev")
endif()
find_package(nanobind CONFIG REQUIRED)

# The stable ABI has what nanobind needs from Python 3.12 on. Before that, it builds for one version.
nanobind_add_module(engine STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  bindings/arrays.cpp bindings/job.cpp bindings/module.cpp bindings/model_files.cpp bindings/scaling_folds.cpp)
target_link_libraries(engine PRIVATE enginebench_cli)
# So that no symbol meets another module's of the same name.
target_link_options(engine PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

install(TARGETS engine LIBRARY DESTINATION enginebench/_native COMPONENT main)
install(TARGETS enginebench RUNTIME DESTINATION enginebench/bin COMPONENT main)
install(FILES _enginebench_command.py DESTINATION . COMPONENT main)

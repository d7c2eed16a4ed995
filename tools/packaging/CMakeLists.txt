include(CMakePackageConfigHelpers)

add_executable(write_manuals completions.cpp man_page.cpp write_manuals.cpp)
target_link_libraries(write_manuals PRIVATE enginebench_cli)
set(here ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(write_manuals PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here})
add_custom_command(OUTPUT enginebench.1 enginebench.1.gz enginebench.bash _enginebench
  COMMAND write_manuals COMMAND gzip -9nkf enginebench.1 DEPENDS write_manuals)
add_custom_target(installed_files ALL DEPENDS enginebench.1.gz enginebench enginebench_library)

# The layout is fixed, as the program and the library look for plug-ins in ../lib/enginebench.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
install(TARGETS enginebench RUNTIME DESTINATION bin)
install(TARGETS enginebench_library EXPORT enginebench LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/enginebench DESTINATION include)
install(EXPORT enginebench NAMESPACE enginebench:: FILE enginebench-config.cmake
  DESTINATION lib/cmake/enginebench)
write_basic_package_version_file(enginebench-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${here}/enginebench-config-version.cmake DESTINATION lib/cmake/enginebench)
install(FILES ${here}/enginebench.1.gz DESTINATION share/man/man1)
install(FILES ${here}/enginebench.bash DESTINATION share/bash-completion/completions
  RENAME enginebench)
# Debian's zsh looks in the first under /usr/local, and in the second under /usr.
foreach(folder site-functions vendor-completions)
  install(FILES ${here}/_enginebench DESTINATION share/zsh/${folder})
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/enginebench)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
  DESTINATION share/doc/enginebench)
foreach(plugin cuda mpi)
  if(TARGET enginebench_${plugin})
    install(TARGETS enginebench_${plugin} LIBRARY DESTINATION lib/enginebench COMPONENT ${plugin})
  endif()
endforeach()

# Each plug-in is a package of its own, so that the main one brings neither MPI nor CUDA along.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The enginebench authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Trains neural networks, and says why a host is slow")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME enginebench)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "enginebench-cuda, enginebench-mpi")
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The command, and the C++ library with its headers.")
set(CPACK_DEBIAN_MPI_DESCRIPTION "The plug-in for runs across hosts, under mpirun.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "enginebench (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_CUDA_DESCRIPTION
  "The plug-in for NVIDIA GPUs. It needs cuBLAS ${cuda_major}, cuDNN 9 and NCCL 2.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "enginebench (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_CUDA_PACKAGE_SHLIBDEPS OFF)  # NVIDIA's libraries seldom come from a package
include(CPack)

target_sources(engine_tests PRIVATE imported_network_test.cpp library_test.cpp own_model_test.cpp sequence_test.cpp)

add_tests(install_tests install_test.cpp)
add_dependencies(install_tests installed_files)
list(JOIN sanitizers " " sanitizer_flags)
target_compile_definitions(install_tests PRIVATE
  BINARY_DIR="${PROJECT_BINARY_DIR}" CMAKE_GENERATOR="${CMAKE_GENERATOR}"
  CMAKE_PROGRAM="${CMAKE_COMMAND}" CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" SANITIZER_FLAGS="${sanitizer_flags}")

# So that the example gets the warnings and the lint of all other code.
add_library(example OBJECT ${PROJECT_SOURCE_DIR}/examples/classifier/classifier.cpp)

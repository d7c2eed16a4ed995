add_library(enginebench_api OBJECT dataset.cpp imported_network.cpp network.cpp predictor.cpp run_options.cpp sequence_layers.cpp trainer.cpp)
target_link_libraries(enginebench_api PUBLIC enginebench_runtime)

# The installed library. It exports what the headers in enginebench/ declare, and no other code.
add_library(enginebench_library SHARED)
add_library(enginebench::enginebench ALIAS enginebench_library)
target_link_libraries(enginebench_library PRIVATE enginebench_api)
target_include_directories(enginebench_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_compile_features(enginebench_library PUBLIC cxx_std_20)
target_link_options(enginebench_library PRIVATE
  LINKER:--as-needed LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(enginebench_library PROPERTIES
  OUTPUT_NAME enginebench EXPORT_NAME enginebench LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

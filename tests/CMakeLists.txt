find_package(GTest REQUIRED)
include(GoogleTest)
import_library(imported::turbojpeg turbojpeg.h turbojpeg)

add_library(test_files STATIC support/files.cpp support/hub.cpp support/images.cpp
  support/onnx.cpp support/onnx_models.cpp support/operations.cpp support/program.cpp)
target_link_libraries(test_files
  PUBLIC enginebench_cli
  PRIVATE ZLIB::ZLIB imported::zip imported::turbojpeg PNG::PNG)
target_include_directories(test_files SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_compile_options(test_files PUBLIC -O0)  # the tests' own code only has to build quickly
add_dependencies(test_files enginebench)
add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE test_files GTest::gmock GTest::gtest_main)
add_library(test_networks STATIC support/networks.cpp)
target_link_libraries(test_networks PUBLIC test_support PRIVATE enginebench_api)

set(most_seconds 600)
if(CMAKE_CROSSCOMPILING OR sanitizers)
  set(most_seconds 3000)
endif()

# CTest gives each test a process of its own, which oneDNN's cap on the instruction set needs.
function(add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  # No test may take a GPU.
  set(long_on_all_cores "*FashionMnist*:Doctor.NamesBusy*:ScoreCommand.Scores*:TfModels.Alexnet*")
  gtest_discover_tests(${name} TEST_FILTER "-${long_on_all_cores}" NO_PRETTY_VALUES
    DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${most_seconds} LABELS ${name}
    ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
  gtest_discover_tests(${name} TEST_FILTER "${long_on_all_cores}" NO_PRETTY_VALUES
    DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${most_seconds} LABELS ${name}
    ENVIRONMENT CUDA_VISIBLE_DEVICES=-1 RUN_SERIAL ON)
endfunction()

# Apart, so that emulators can run them.
add_tests(backend_tests backends/bf16_test.cpp backends/conformance_test.cpp
  backends/buffer_places_test.cpp backends/cpu_lowering_test.cpp backends/cpu_test.cpp
  backends/openmp_test.cpp backends/planted_faults_test.cpp
  backends/schedule_test.cpp backends/team_test.cpp)
target_link_libraries(backend_tests PRIVATE schedule_simulation)

add_tests(engine_tests
  cli/answers_test.cpp
  cli/arguments_test.cpp
  cli/bad_input_test.cpp
  cli/bench_test.cpp
  cli/car_test.cpp
  cli/compare_test.cpp
  cli/cores_test.cpp
  cli/doctor_test.cpp
  cli/donkey_test.cpp
  cli/dry_run_test.cpp
  cli/emulated_cpu_test.cpp
  cli/export_onnx_test.cpp
  cli/forward_only_test.cpp
  cli/help_test.cpp
  cli/imported_images_test.cpp
  cli/imported_models_test.cpp
  cli/limits_test.cpp
  cli/migration_test.cpp
  cli/nothing_lost_test.cpp
  cli/photos_test.cpp
  cli/precision_test.cpp
  cli/pretrained_test.cpp
  cli/replicas_test.cpp
  cli/report_test.cpp
  cli/resume_test.cpp
  cli/score_test.cpp
  cli/series_test.cpp
  cli/sweep_test.cpp
  cli/tables_test.cpp
  cli/tf_compatibility_test.cpp
  cli/train_test.cpp
  compatibility/release_test.cpp
  core/element_types_test.cpp
  core/functions_test.cpp
  core/fusion_test.cpp
  core/general_ops_test.cpp
  core/gradients_test.cpp
  core/graph_test.cpp
  core/memory_planner_test.cpp
  core/precision_test.cpp
  core/random_test.cpp
  models/freezing_test.cpp
  models/imagenet_test.cpp
  models/models_test.cpp
  onnx/import_test.cpp
  runtime/checkpoint_test.cpp
  runtime/data_layout_test.cpp
  runtime/data_test.cpp
  runtime/images_test.cpp
  runtime/inference_test.cpp
  runtime/latency_test.cpp
  runtime/model_json_test.cpp
  runtime/onnx_document_test.cpp
  runtime/onnx_export_test.cpp
  runtime/python_settings_test.cpp
  runtime/replicas_test.cpp
  runtime/resources_test.cpp
  runtime/step_rates_test.cpp
  runtime/text_test.cpp
  runtime/topology_test.cpp
  runtime/tubs_test.cpp
  tools/check_layers_test.cpp
  tools/comparison_test.cpp
  tools/doctor_rules_test.cpp
  tools/gpu_check_test.cpp
  tools/launcher_test.cpp
  tools/results_test.cpp
  tools/scorecard_test.cpp
  tools/tf_log_test.cpp)

target_link_libraries(engine_tests PRIVATE test_networks)

# Apart, because it replaces operator new.
add_tests(allocation_tests backends/allocation_test.cpp)
target_link_libraries(allocation_tests PRIVATE ${CMAKE_DL_LIBS})

add_executable(onednn_probe support/onednn_probe.cpp)
target_link_libraries(onednn_probe PRIVATE imported::dnnl)
set_target_properties(onednn_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(engine_tests backend_tests onednn_probe)
target_compile_definitions(engine_tests PRIVATE
  BACKEND_TESTS="$<TARGET_FILE:backend_tests>"
  ONEDNN_PROBE="$<TARGET_FILE:onednn_probe>"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}")

get_property(isas GLOBAL PROPERTY ENGINEBENCH_ISAS)
foreach(isa IN LISTS isas)
  add_test(NAME KernelSymbols.StayInTheirNamespace/${isa}
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa} "-DOBJECTS=$<TARGET_OBJECTS:kernels_${isa}>"
      -P ${CMAKE_CURRENT_SOURCE_DIR}/backends/kernel_symbols.cmake)
endforeach()

add_custom_target(bundle_contents DEPENDS enginebench)
add_subdirectory(cuda)
add_subdirectory(fuzz)
add_subdirectory(library)

# tools/scripts/onnx_nodes.sh fetches its data.
add_executable(onnx_node_tests onnx/node_tests.cpp)
target_link_libraries(onnx_node_tests PRIVATE enginebench_runtime)
target_compile_options(onnx_node_tests PRIVATE -O0)
set_target_properties(onnx_node_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

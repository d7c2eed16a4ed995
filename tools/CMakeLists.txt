# What is built on the engine, and the engine does not need.
add_library(enginebench_tools STATIC
  doctor/board_facts.cpp
  doctor/causes.cpp
  doctor/contrast.cpp
  doctor/cpu_rules.cpp
  doctor/examination.cpp
  doctor/facts_json.cpp
  doctor/findings.cpp
  doctor/framework_rules.cpp
  doctor/frameworks.cpp
  doctor/gpu_rules.cpp
  doctor/matrix_load.cpp
  doctor/measure_cpu.cpp
  doctor/measure_gpu.cpp
  doctor/neighbours.cpp
  doctor/nvml.cpp
  doctor/roofs.cpp
  doctor/system_facts.cpp
  doctor/tables.cpp
  doctor/workload.cpp
  report/charts.cpp
  report/fleet.cpp
  report/html.cpp
  report/plot.cpp
  report/report.cpp
  report/roofline.cpp
  report/sections.cpp
  report/story.cpp
  report/training.cpp
  results/batch_search.cpp
  results/child_process.cpp
  results/comparison.cpp
  results/different_work.cpp
  results/estimate_json.cpp
  results/latencies.cpp
  results/log_job.cpp
  results/log_line.cpp
  results/published.cpp
  results/regression_gate.cpp
  results/rerun.cpp
  results/result_file.cpp
  results/run_groups.cpp
  results/statistics.cpp
  results/sweep.cpp
  results/sweep_file.cpp
  results/table.cpp
  results/tf_log.cpp
  score/measured_hosts.cpp
  score/scorecard.cpp
  score/suite.cpp
  verify/block_cases.cpp
  verify/case_runner.cpp
  verify/cases.cpp
  verify/conformance.cpp
  verify/elementwise_cases.cpp
  verify/general_cases.cpp
  verify/layer_cases.cpp
  verify/mask_cases.cpp
  verify/mobile_cases.cpp
  verify/token_cases.cpp
  verify/tolerances.cpp
  verify/trace.cpp
  verify/winograd_cases.cpp)
target_link_libraries(enginebench_tools PUBLIC enginebench_runtime PRIVATE ${CMAKE_DL_LIBS})
# Clang 22 warns of a call within GCC 12's own stable_sort, depending on the order of includes.
target_compile_options(enginebench_tools PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# Each becomes a string literal in NAME.inc.
foreach(file doctor/framework_probe.py results/published_results.csv score/measured_hosts.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  get_filename_component(name ${file} NAME_WE)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"text(@text@)text\"" @ONLY)
endforeach()
target_include_directories(enginebench_tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(cli)
add_subdirectory(simulator)

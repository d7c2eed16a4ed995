add_library(enginebench_cli STATIC
  answers.cpp
  arguments.cpp
  bench_command.cpp
  bench_printer.cpp
  bench_series.cpp
  car_config.cpp
  class_scores.cpp
  compare_command.cpp
  console.cpp
  data_summary.cpp
  doctor_command.cpp
  dry_run.cpp
  eval_command.cpp
  export_command.cpp
  export_notes.cpp
  first_run.cpp
  flag_combinations.cpp
  flag_files.cpp
  flag_setters.cpp
  flag_value.cpp
  flags.cpp
  gate.cpp
  help.cpp
  models_command.cpp
  onnx_summary.cpp
  openmp_binding.cpp
  output_paths.cpp
  pilot_file.cpp
  pilot_options.cpp
  pilot_records.cpp
  predict_command.cpp
  prediction_file.cpp
  replica_summary.cpp
  report_command.cpp
  result_document.cpp
  run_summary.cpp
  score_command.cpp
  scoring.cpp
  sweep_command.cpp
  sweep_plan.cpp
  tf_flags.cpp
  trace_file.cpp
  train_command.cpp
  train_printer.cpp
  verify_command.cpp)
target_link_libraries(enginebench_cli PUBLIC enginebench_tools)

add_executable(enginebench main.cpp)
target_link_libraries(enginebench PRIVATE enginebench_cli)

# For tools/peers/agreement.py.
add_executable(enginebench_activations EXCLUDE_FROM_ALL ../peers/activations.cpp)
target_link_libraries(enginebench_activations PRIVATE enginebench_cli)
add_dependencies(enginebench_activations enginebench)

add_library(enginebench_runtime STATIC
  accuracy.cpp
  bench.cpp
  checkpoint.cpp
  data/data_files.cpp
  data/encoding.cpp
  data/examples.cpp
  data/feed.cpp
  data/loading.cpp
  device.cpp
  files/array.cpp
  files/atomic_file.cpp
  files/byte_source.cpp
  files/idx.cpp
  files/npy.cpp
  files/npz.cpp
  files/safetensors.cpp
  gpu_loader.cpp
  host/host_facts.cpp
  host/resources.cpp
  host/system_files.cpp
  memory_budget.cpp
  passes.cpp
  session.cpp
  settings_json.cpp
  step_rates.cpp
  stop_signal.cpp
  train.cpp
  verify/block_cases.cpp
  verify/case_runner.cpp
  verify/cases.cpp
  verify/conformance.cpp
  verify/layer_cases.cpp)
target_link_libraries(enginebench_runtime
  PUBLIC enginebench_models enginebench_cpu enginebench_reference nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB imported::zip ${CMAKE_DL_LIBS})

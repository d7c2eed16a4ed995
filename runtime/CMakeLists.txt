add_library(enginebench_runtime STATIC
  accuracy.cpp
  bench.cpp
  checkpoint.cpp
  data/class_folders.cpp
  data/constant_loss.cpp
  data/data_files.cpp
  data/data_report.cpp
  data/encoding.cpp
  data/examples.cpp
  data/feed.cpp
  data/image_list.cpp
  data/image_loading.cpp
  data/image_set.cpp
  data/loading.cpp
  data/shards.cpp
  data/tubs.cpp
  device.cpp
  files/array.cpp
  files/atomic_file.cpp
  files/byte_source.cpp
  files/idx.cpp
  files/json_lines.cpp
  files/npy.cpp
  files/npz.cpp
  files/record_file.cpp
  files/safetensors.cpp
  files/tflite.cpp
  files/tfrecord.cpp
  gpu_loader.cpp
  host/host_facts.cpp
  host/resources.cpp
  host/system_files.cpp
  images/decode.cpp
  images/donkey_style.cpp
  images/photo_style.cpp
  images/resample.cpp
  memory_budget.cpp
  passes.cpp
  pilot_export.cpp
  session.cpp
  settings_json.cpp
  step_rates.cpp
  stop_signal.cpp
  train.cpp
  training_progress.cpp
  verify/block_cases.cpp
  verify/case_runner.cpp
  verify/cases.cpp
  verify/conformance.cpp
  verify/layer_cases.cpp)
target_link_libraries(enginebench_runtime
  PUBLIC enginebench_models enginebench_cpu enginebench_reference nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB imported::zip imported::turbojpeg PNG::PNG TBB::tbb ${CMAKE_DL_LIBS})
target_include_directories(enginebench_runtime SYSTEM PRIVATE
  ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
set_source_files_properties(images/donkey_style.cpp images/photo_style.cpp images/resample.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")

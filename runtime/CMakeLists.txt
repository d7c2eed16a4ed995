add_library(enginebench_runtime STATIC
  accuracy.cpp
  bench.cpp
  checkpoint.cpp
  checkpoint_writer.cpp
  data/array_files.cpp
  data/array_names.cpp
  data/class_folders.cpp
  data/constant_loss.cpp
  data/data_report.cpp
  data/encoding.cpp
  data/examples.cpp
  data/feed.cpp
  data/folder_tree.cpp
  data/image_list.cpp
  data/image_set.cpp
  data/inspection.cpp
  data/loading.cpp
  data/reading.cpp
  data/shards.cpp
  data/source.cpp
  data/subset.cpp
  data/tub_reader.cpp
  data/tubs.cpp
  device.cpp
  doctor/causes.cpp
  doctor/contrast.cpp
  doctor/cpu_rules.cpp
  doctor/examination.cpp
  doctor/facts_json.cpp
  doctor/findings.cpp
  doctor/gpu_rules.cpp
  doctor/measure_cpu.cpp
  doctor/measure_gpu.cpp
  doctor/nvml.cpp
  doctor/system_facts.cpp
  doctor/tables.cpp
  doctor/workload.cpp
  files/array.cpp
  files/atomic_file.cpp
  files/backup.cpp
  files/bounded_json.cpp
  files/byte_source.cpp
  files/escaping.cpp
  files/file_lock.cpp
  files/idx.cpp
  files/lenient_json.cpp
  files/npy.cpp
  files/npz.cpp
  files/record_file.cpp
  files/safetensors.cpp
  files/scratch_file.cpp
  files/text.cpp
  files/tflite.cpp
  files/tfrecord.cpp
  gpu_loader.cpp
  host/cpu_identity.cpp
  host/host_facts.cpp
  host/resources.cpp
  host/system_files.cpp
  images/bmp.cpp
  images/decode.cpp
  images/donkey_style.cpp
  images/gif.cpp
  images/jpeg.cpp
  images/photo_style.cpp
  images/png.cpp
  images/resample.cpp
  images/tiff.cpp
  images/webp.cpp
  installation.cpp
  memory_budget.cpp
  passes.cpp
  pilot_export.cpp
  replicas/agreement.cpp
  replicas/launch.cpp
  replicas/placement.cpp
  replicas/replicas.cpp
  replicas/shared_memory_group.cpp
  report/charts.cpp
  report/html.cpp
  report/report.cpp
  results/child_process.cpp
  results/comparison.cpp
  results/different_work.cpp
  results/log_job.cpp
  results/log_line.cpp
  results/published.cpp
  results/result_file.cpp
  results/run_groups.cpp
  results/statistics.cpp
  results/sweep.cpp
  results/table.cpp
  results/tf_log.cpp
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
  verify/layer_cases.cpp
  verify/tolerances.cpp
  verify/trace.cpp
  verify/winograd_cases.cpp)
target_link_libraries(enginebench_runtime
  PUBLIC enginebench_models enginebench_cpu enginebench_reference nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB imported::zip TBB::tbb ${CMAKE_DL_LIBS} GIF::GIF JPEG::JPEG PNG::PNG
    TIFF::TIFF imported::exif imported::stb imported::tiffxx imported::webp imported::webpdemux)
target_include_directories(enginebench_runtime SYSTEM PRIVATE
  ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
if(NOT ENGINEBENCH_SANITIZE)  # with which GCC 12 crashes at -O3
  set_source_files_properties(images/donkey_style.cpp images/photo_style.cpp images/resample.cpp
    replicas/shared_memory_group.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS results/published_results.csv)
file(READ results/published_results.csv published)
file(CONFIGURE OUTPUT published_results.inc CONTENT "R\"csv(@published@)csv\"" @ONLY)
set_source_files_properties(results/published.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(api)
add_subdirectory(replicas)

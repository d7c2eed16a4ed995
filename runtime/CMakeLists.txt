add_library(enginebench_runtime STATIC
  data/array_files.cpp
  data/array_names.cpp
  data/class_folders.cpp
  data/constant_loss.cpp
  data/data_report.cpp
  data/data_spec.cpp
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
  data/survey.cpp
  data/tables/cell_values.cpp
  data/tables/schema.cpp
  data/tables/sheet.cpp
  data/tables/table_files.cpp
  data/tokens.cpp
  data/transforms/donkey_style.cpp
  data/transforms/photo_style.cpp
  data/transforms/pillow_style.cpp
  data/transforms/resample.cpp
  data/tub_reader.cpp
  data/tubs.cpp
  devices/device.cpp
  devices/gpu_loader.cpp
  files/atomic_file.cpp
  files/backup.cpp
  files/bounded_json.cpp
  files/byte_source.cpp
  files/escaping.cpp
  files/file_lock.cpp
  files/lenient_json.cpp
  files/record_file.cpp
  files/scratch_file.cpp
  files/text.cpp
  formats/array.cpp
  formats/csv.cpp
  formats/idx.cpp
  formats/images/bmp.cpp
  formats/images/decode.cpp
  formats/images/gif.cpp
  formats/images/jpeg.cpp
  formats/images/png.cpp
  formats/images/tiff.cpp
  formats/images/webp.cpp
  formats/model_json.cpp
  formats/npy.cpp
  formats/npz.cpp
  formats/onnx/graph_reader.cpp
  formats/onnx/node_order.cpp
  formats/onnx/reader.cpp
  formats/onnx/reading.cpp
  formats/onnx/source.cpp
  formats/onnx/tensor.cpp
  formats/onnx/tensor_reader.cpp
  formats/onnx/writer.cpp
  formats/recipe_json.cpp
  formats/safetensors.cpp
  formats/tensor_files.cpp
  formats/tflite.cpp
  formats/tfrecord.cpp
  host/cpu_identity.cpp
  host/host_facts.cpp
  host/installation.cpp
  host/memory_budget.cpp
  host/resources.cpp
  host/stop_signal.cpp
  host/system_files.cpp
  onnx/export/attention.cpp
  onnx/export/copies.cpp
  onnx/export/export.cpp
  onnx/export/functions.cpp
  onnx/export/graph_writer.cpp
  onnx/export/layers.cpp
  onnx/export_faults.cpp
  onnx/failures.cpp
  onnx/import.cpp
  onnx/interpreter.cpp
  onnx/operators/attention.cpp
  onnx/operators/call.cpp
  onnx/operators/indexing.cpp
  onnx/operators/math.cpp
  onnx/operators/norms.cpp
  onnx/operators/products.cpp
  onnx/operators/recurrent.cpp
  onnx/operators/reductions.cpp
  onnx/operators/resize.cpp
  onnx/operators/shapes.cpp
  onnx/operators/windows.cpp
  onnx/patterns/activations.cpp
  onnx/patterns/attention.cpp
  onnx/patterns/layer_norm.cpp
  onnx/patterns/masks.cpp
  onnx/tensors/arrange.cpp
  onnx/tensors/builder.cpp
  onnx/tensors/elementwise.cpp
  onnx/tensors/frame.cpp
  onnx/tensors/layout.cpp
  onnx/tensors/products.cpp
  onnx/tensors/reductions.cpp
  onnx/tensors/selection.cpp
  onnx/tensors/tensor.cpp
  onnx/weights.cpp
  replicas/launch.cpp
  replicas/placement.cpp
  replicas/replicas.cpp
  replicas/setup.cpp
  replicas/shared_memory_group.cpp
  training/accuracy.cpp
  training/agreement.cpp
  training/bench.cpp
  training/checkpoint.cpp
  training/checkpoint_migration.cpp
  training/checkpoint_writer.cpp
  training/epoch.cpp
  training/hub/config_file.cpp
  training/hub/networks.cpp
  training/hub/reading.cpp
  training/hub/writing.cpp
  training/model_choice.cpp
  training/model_fitting.cpp
  training/pilot_export.cpp
  training/run.cpp
  training/run_bench.cpp
  training/run_data.cpp
  training/run_model.cpp
  training/run_training.cpp
  training/session.cpp
  training/session_plan.cpp
  training/settings_json.cpp
  training/step_rates.cpp
  training/training_progress.cpp
  training/training_record.cpp
  training/transfer.cpp)
target_link_libraries(enginebench_runtime
  PUBLIC enginebench_models enginebench_cpu enginebench_reference nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB imported::zip TBB::tbb ${CMAKE_DL_LIBS} GIF::GIF JPEG::JPEG PNG::PNG
    TIFF::TIFF imported::csv imported::exif imported::stb imported::tiffxx imported::webp imported::webpdemux)
target_include_directories(enginebench_runtime SYSTEM PRIVATE
  ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
if(NOT ENGINEBENCH_SANITIZE)  # with which GCC 12 crashes at -O3
  set_source_files_properties(data/transforms/donkey_style.cpp data/transforms/photo_style.cpp
    data/transforms/pillow_style.cpp data/transforms/resample.cpp
    replicas/shared_memory_group.cpp
    PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
endif()

add_subdirectory(api)
add_subdirectory(replicas)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS training/hub/imagenet_classes.txt)
file(STRINGS training/hub/imagenet_classes.txt imagenet_classes REGEX "^[^#]")
file(CONFIGURE OUTPUT imagenet_classes.inc CONTENT "\"@imagenet_classes@\"" @ONLY)
set_source_files_properties(training/hub/reading.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_library(fuzz_parsers STATIC
  car_parsers.cpp checkpoint_parser.cpp data_parsers.cpp flag_parser.cpp mutation.cpp onnx_parser.cpp
  parsers.cpp
  result_parsers.cpp text_parsers.cpp)
target_link_libraries(fuzz_parsers PUBLIC test_files)
target_compile_definitions(fuzz_parsers PRIVATE
  FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures"
  DOCTOR_RESULT="${PROJECT_SOURCE_DIR}/tests/fixtures/doctor_v1.json")

target_sources(engine_tests PRIVATE findings_test.cpp property_test.cpp)
target_link_libraries(engine_tests PRIVATE fuzz_parsers)

if(NOT ENGINEBENCH_FUZZ)
  # So that the entry points are compiled and linted in every build.
  add_library(fuzzer OBJECT fuzzer.cpp)
  target_compile_definitions(fuzzer PRIVATE PARSER="idx")
  return()
endif()

add_custom_target(fuzzers)
foreach(parser idx npy safetensors tub tfrecord image result log flags csv config onnx car tflite)
  add_executable(fuzz_${parser} fuzzer.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE PARSER="${parser}")
  target_link_libraries(fuzz_${parser} PRIVATE fuzz_parsers -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()

#pragma once

#include <cstdint>

// Codes of version 3 of TensorFlow Lite's schema.
namespace enginebench::tflite {

inline constexpr const char* kIdentifier = "TFL3";
// The name of the metadata in which our own files say how their pilot was trained.
inline constexpr const char* kRecipeKey = "enginebench.recipe";

enum class Operator : int32_t {
  concat = 2,
  conv = 3,
  dense = 9,
  sigmoid = 14,
  reshape = 22,
  softmax = 25,
  tanh = 28,
  transpose = 39
};
enum class Options : uint8_t { none = 0, conv = 1, dense = 8, softmax = 9, concat = 10 };
enum class Element : uint8_t { f32 = 0, i32 = 2 };

inline constexpr uint8_t kUnpadded = 1;
inline constexpr uint8_t kNoActivation = 0;
inline constexpr uint8_t kRelu = 1;

}  // namespace enginebench::tflite

#pragma once

#include <cstdint>

// nvcc compiles this header too, as C++17.
namespace enginebench {

// Rounds towards zero. Unlike a plain conversion, it is defined for every float: NaN gives 0.
constexpr int32_t truncated(float x) {
  if (x >= 0x1p31F) return INT32_MAX;
  if (x > -0x1p31F) return static_cast<int32_t>(x);
  return x < 0 ? INT32_MIN : 0;
}

}  // namespace enginebench

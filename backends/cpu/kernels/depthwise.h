#pragma once

#include <cstdint>

#include "backends/cpu/kernels/product.h"

// One row of a depthwise convolution, or of its input gradient:
//
//   result[pixel][channel] = sum over the lines, and each one's taps, of
//                            weights[tap][channel] * source[pixel + tap][channel]
//
// The taps of a line are one pixel of the result apart, so each value is loaded once for them all.
namespace enginebench::cpu {

inline constexpr int kMostLineTaps = 7;

// Places and strides are in floats.
struct TapLine {
  int64_t source;
  int64_t weights;
  int64_t weights_stride;
  int64_t taps;
};

struct DepthwiseRow {
  const float* source;
  int64_t source_stride;
  const TapLine* lines;
  int64_t line_count;
  int64_t pixels;
  int64_t channels;
  int64_t result_stride;
};

struct DepthwiseKernels {
  void (*convolve)(const DepthwiseRow& row, const float* weights, const Epilogue& epilogue,
                   float* result);
  // The adjoint: adds to each weight's sum its sources times `factors`, which lie as the result.
  void (*correlate)(const DepthwiseRow& row, const float* factors, float* sums);
};

}  // namespace enginebench::cpu

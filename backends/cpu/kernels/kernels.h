#pragma once

#include <cstdint>

#include "backends/cpu/kernels/product.h"
#include "core/optimizer.h"

// The sources in this folder are compiled once for each instruction set, each time into a namespace
// of its own. They must not use an inline function or template that other files use too (such as
// std::min): the linker keeps one copy, and might keep the AVX-512 one.
namespace enginebench::cpu {

struct UpdateRange {
  const float* gradient;
  float* weights;
  float* slots[2];
  int64_t count;
};

// Elementwise kernels allow the output to be one of the inputs.
struct ElementwiseKernels {
  void (*convert)(const uint8_t* x, float* y, int64_t count, float divisor, float offset);
  void (*add)(const float* a, const float* b, float* y, int64_t count);
  void (*relu)(const float* x, float* y, int64_t count);
  void (*relu_grad)(const float* dy, const float* y, float* dx, int64_t count, float scale);
  // `first` is the place of x[0] within its example.
  void (*dropout)(const float* x, float* y, int64_t count, uint64_t key, int64_t first, float rate);
};

struct MatrixKernels {
  TileShape (*tile_shape)(int64_t columns);
  void (*multiply)(const Product& product);
  // y[column][row] = x[row][column]
  void (*transpose)(const float* x, int64_t x_step, float* y, int64_t y_step, int64_t rows,
                    int64_t columns);
  // Adds the sum of the rows to `sums`, or replaces it.
  void (*sum_rows)(const float* x, int64_t x_step, int64_t rows, int64_t columns, float* sums,
                   bool accumulate);
};

// The losses return sums, not means.
struct LossKernels {
  void (*softmax)(const float* logits, float* y, int64_t rows, int64_t classes);
  double (*cross_entropy)(const float* logits, const int32_t* labels, int64_t rows,
                          int64_t classes);
  void (*cross_entropy_grad)(const float* logits, const int32_t* labels, float* dx, int64_t rows,
                             int64_t classes, float scale);
  double (*squared_error)(const float* x, const float* target, int64_t count);
  void (*squared_error_grad)(const float* x, const float* target, float* dx, int64_t count,
                             float scale);
  double (*sum_squares)(const float* x, int64_t count);
};

struct Kernels {
  ElementwiseKernels elementwise;
  MatrixKernels matrix;
  LossKernels losses;
  void (*update)(const Optimizer& optimizer, float step_size, const UpdateRange& range);
};

}  // namespace enginebench::cpu

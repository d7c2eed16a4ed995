#pragma once

#include <cstdint>

#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/winograd.h"
#include "core/graph/function_table.h"
#include "core/graph/optimizer.h"

// The sources in this folder are compiled once for each instruction set, each time into a namespace
// of its own. They must not use an inline function or template that other files use too (such as
// std::min): the linker keeps one copy, and might keep the AVX-512 one.
namespace enginebench::cpu {

struct UpdateRange {
  const float* gradient;
  float* weights;
  float* slots[2];
  int64_t count;
  float gradient_scale = 1;
};

// Elementwise kernels allow the output to be one of the inputs.
struct ElementwiseKernels {
  void (*convert)(const uint8_t* x, float* y, int64_t count, float divisor, float offset);
  void (*add)(const float* a, const float* b, float* y, int64_t count);
  // A formula of core/graph/function_table.h. All four of a, b, y and dy must be readable.
  void (*formula)(int row, Formula formula, const float* const* in, float constant, float* y,
                  int64_t count);
  // Without its bias.
  void (*epilogue)(const Epilogue& epilogue, float* y, int64_t count);
  // `first` is the place of x[0] within its example.
  void (*dropout)(const float* x, float* y, int64_t count, uint64_t key, int64_t first, float rate);
};

struct MatrixKernels {
  TileShape (*tile_shape)(int64_t columns);
  void (*multiply)(const Product& product);
  // y[column][row] = x[row][column]
  void (*transpose)(const float* x, int64_t x_stride, float* y, int64_t y_stride, int64_t rows,
                    int64_t columns);
  void (*copy)(const float* x, int64_t x_stride, float* y, int64_t y_stride, int64_t rows,
               int64_t columns);
  // Adds the sum of the rows to `sums`, or replaces it.
  void (*sum_rows)(const float* x, int64_t x_stride, int64_t rows, int64_t columns, float* sums,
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

// Pixels of `channels` values each. x and the outputs of the gradient have no gaps between them.
struct NormRows {
  const float* x;
  int64_t rows;
  int64_t channels;
  const float* mean;
  const float* scale;  // gamma over the standard deviation
  const float* beta;
  bool relu;
};

// `sums` gets two rows of `channels` values.
struct NormKernels {
  // The sums of x - mean and of its square. Any value near the mean will do for it.
  void (*sum_deviations)(const NormRows& in, float* sums);
  void (*normalize)(const NormRows& in, const float* addend, float* y, int64_t y_stride);
  // The sums of g and of g * (x - mean), where g is dy behind the ReLU, if there is one.
  void (*sum_gradients)(const NormRows& in, const float* dy, int64_t dy_stride, float* sums);
  // dx = scale * (g - terms[0][channel] - (x - mean) * terms[1][channel])
  void (*input_gradient)(const NormRows& in, const float* dy, int64_t dy_stride, const float* terms,
                         float* dx);
};

struct PoolAxis {
  int64_t count;
  int64_t stride;     // between the source's cells
  int64_t first_tap;  // a cell's tap is the sum over both axes
  int64_t tap_stride;
  const float* weights;  // a cell's weight is the product over both axes
};

// The cells of a source that one pixel of a pooling's result depends on.
struct PoolCells {
  const float* source;
  PoolAxis rows;
  PoolAxis columns;
  int64_t channels;
};

struct PoolKernels {
  void (*maximum)(const PoolCells& cells, float* y, uint8_t* taps);
  // Sums the cells whose recorded tap is their own. `taps` has no gaps, and strides of its own.
  void (*sum_chosen)(const PoolCells& cells, const uint8_t* taps, int64_t taps_row_stride,
                     float* y);
  void (*weighted_sum)(const PoolCells& cells, float scale, float* y);
};

struct Kernels {
  ElementwiseKernels elementwise;
  MatrixKernels matrix;
  LossKernels losses;
  NormKernels norm;
  PoolKernels pool;
  WinogradKernels (*winograd)(int form);
  void (*update)(const Optimizer& optimizer, StepSize step, const UpdateRange& range);
  // As fast as the core can. Starts from a value between 0 and 1, and returns the operations done.
  int64_t (*multiply_add_in_registers)(int64_t rounds, float* value);
};

}  // namespace enginebench::cpu

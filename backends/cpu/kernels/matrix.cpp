#include <utility>

#include "backends/cpu/kernels/rows.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

void transpose_4x4(const float* x, int64_t x_stride, float* y, int64_t y_stride) {
  Floats4 low[2];
  Floats4 high[2];
  for (int64_t pair = 0; pair < 2; ++pair) {
    const auto first = load<Floats4>(x + 2 * pair * x_stride);
    const auto second = load<Floats4>(x + (2 * pair + 1) * x_stride);
    low[pair] = shuffled<0, 4, 1, 5>(first, second);
    high[pair] = shuffled<2, 6, 3, 7>(first, second);
  }
  store(y, shuffled<0, 1, 4, 5>(low[0], low[1]));
  store(y + y_stride, shuffled<2, 3, 6, 7>(low[0], low[1]));
  store(y + 2 * y_stride, shuffled<0, 1, 4, 5>(high[0], high[1]));
  store(y + 3 * y_stride, shuffled<2, 3, 6, 7>(high[0], high[1]));
}

// Each step swaps the two off-diagonal blocks of half the size of the last step's.
template <int kHalf, int... kLane>
INLINE inline void swap_blocks(Floats (&rows)[kLanes], std::integer_sequence<int, kLane...> lanes) {
  unrolled<kLanes>([&](int i) INLINE {
    if (i / kHalf % 2 != 0) return;
    const Floats upper = rows[i];
    const Floats lower = rows[i + kHalf];
    rows[i] = shuffled<(kLane / kHalf % 2 == 0 ? kLane : kLanes + kLane - kHalf)...>(upper, lower);
    rows[i + kHalf] =
        shuffled<(kLane / kHalf % 2 == 0 ? kLane + kHalf : kLanes + kLane)...>(upper, lower);
  });
  if constexpr (kHalf > 1) swap_blocks<kHalf / 2>(rows, lanes);
}

void transpose_small(const float* x, int64_t x_stride, float* y, int64_t y_stride, int64_t rows,
                     int64_t columns) {
  for (int64_t row = 0; row < rows; row += 4) {
    int64_t column = 0;
    for (; row + 4 <= rows && column + 4 <= columns; column += 4) {
      transpose_4x4(x + row * x_stride + column, x_stride, y + column * y_stride + row, y_stride);
    }
    for (; column < columns; ++column) {
      for (int64_t r = row; r < smaller(row + 4, rows); ++r) {
        y[column * y_stride + r] = x[r * x_stride + column];
      }
    }
  }
}

// Only AVX-512 has any shuffle of two whole vectors as one instruction.
void transpose(const float* x, int64_t x_stride, float* y, int64_t y_stride, int64_t rows,
               int64_t columns) {
  int64_t row = 0;
  for (; kLanes == 16 && row + kLanes <= rows; row += kLanes, x += kLanes * x_stride) {
    int64_t column = 0;
    for (; column + kLanes <= columns; column += kLanes) {
      Floats block[kLanes];
      unrolled<kLanes>([&](int i) INLINE { block[i] = load<Floats>(x + i * x_stride + column); });
      swap_blocks<kLanes / 2>(block, std::make_integer_sequence<int, kLanes>());
      unrolled<kLanes>([&](int i) INLINE { store(y + (column + i) * y_stride + row, block[i]); });
    }
    transpose_small(x + column, x_stride, y + column * y_stride + row, y_stride, kLanes,
                    columns - column);
  }
  transpose_small(x, x_stride, y + row, y_stride, rows - row, columns);
}

void copy(const float* x, int64_t x_stride, float* y, int64_t y_stride, int64_t rows,
          int64_t columns) {
  constexpr int64_t kRowsAhead =
      16;  // short rows with gaps are too little for the hardware to follow
  for (int64_t row = 0; row < rows; ++row, x += x_stride, y += y_stride) {
    int64_t column = 0;
    for (; column + kLanes <= columns; column += kLanes) {
      __builtin_prefetch(x + column + kRowsAhead * x_stride, 0, 2);
      store(y + column, load<Floats>(x + column));
    }
    for (; column < columns; ++column) y[column] = x[column];
  }
}

// Sums as many columns as fill whole vectors, from `column` on, and returns the next one.
template <typename Vector>
int64_t sum_columns(const float* x, int64_t x_stride, int64_t rows, int64_t column, int64_t columns,
                    float* sums, bool accumulate) {
  constexpr int64_t kWidth = sizeof(Vector) / 4;
  for (; column + kWidth <= columns; column += kWidth) {
    Vector chains[4] = {};
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4) {
      for (int i = 0; i < 4; ++i) chains[i] += load<Vector>(x + (row + i) * x_stride + column);
    }
    for (; row < rows; ++row) chains[0] += load<Vector>(x + row * x_stride + column);
    const Vector sum = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    store(sums + column, accumulate ? load<Vector>(sums + column) + sum : sum);
  }
  return column;
}

void sum_rows(const float* x, int64_t x_stride, int64_t rows, int64_t columns, float* sums,
              bool accumulate) {
  if (columns == 1 && x_stride == 1) {
    const float sum = row_sum(rows, [=](auto z, int64_t i) INLINE { return at(z, x, i); });
    *sums = accumulate ? *sums + sum : sum;
    return;
  }
  int64_t column = sum_columns<Floats>(x, x_stride, rows, 0, columns, sums, accumulate);
  column = sum_columns<Floats4>(x, x_stride, rows, column, columns, sums, accumulate);
  sum_columns<float>(x, x_stride, rows, column, columns, sums, accumulate);
}

// As sum_columns, `kCount` vectors at a time, for one position of a gather.
template <typename Vector, int kCount = 1>
INLINE inline int64_t gather_columns(const SparseRows& rows, int64_t row, int64_t column,
                                     int64_t columns, float* y) {
  constexpr int64_t kWidth = sizeof(Vector) / 4;
  for (; column + kCount * kWidth <= columns; column += kCount * kWidth) {
    Vector sums[kCount] = {};
    for (int32_t term = rows.starts[row]; term < rows.starts[row + 1]; ++term) {
      const float* x = rows.x + rows.sources[term] * columns + column;
      for (int i = 0; i < kCount; ++i) sums[i] += rows.weights[term] * load<Vector>(x + i * kWidth);
    }
    for (int i = 0; i < kCount; ++i) store(y + column + i * kWidth, sums[i]);
  }
  return column;
}

// Vectors of a position's few terms would cost more to set up than they save.
void gather_single_values(const SparseRows& rows, float* y) {
  for (int64_t row = 0; row < rows.count; ++row) {
    float sum = 0;
#pragma omp simd if (false) reduction(+ : sum)
    for (int32_t term = rows.starts[row]; term < rows.starts[row + 1]; ++term)
      sum += rows.weights[term] * rows.x[rows.sources[term]];
    y[row] = sum;
  }
}

void gather(const SparseRows& given, float* y) {
  const SparseRows rows = given;  // which no store can change
  if (rows.inner == 1) return gather_single_values(rows, y);
  for (int64_t row = 0; row < rows.count; ++row, y += rows.inner) {
    int64_t column = gather_columns<Floats, 4>(rows, row, 0, rows.inner, y);
    column = gather_columns<Floats>(rows, row, column, rows.inner, y);
    column = gather_columns<Floats4>(rows, row, column, rows.inner, y);
    gather_columns<float>(rows, row, column, rows.inner, y);
  }
}

}  // namespace

MatrixKernels matrix_kernels() { return {tile_shape, multiply, transpose, copy, sum_rows, gather}; }

}  // namespace enginebench::cpu::KERNEL_TARGET

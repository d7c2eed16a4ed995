#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

// Calls body(row, column, the cell's values, its tap).
template <typename Body>
[[gnu::always_inline]] inline void for_each_cell(const PoolCells& cells, Body body) {
  const PoolAxis rows = cells.rows;
  const PoolAxis columns = cells.columns;
  for (int64_t r = 0; r < rows.count; ++r) {
    for (int64_t c = 0; c < columns.count; ++c) {
      const int64_t tap =
          rows.first_tap + r * rows.tap_stride + columns.first_tap + c * columns.tap_stride;
      body(r, c, cells.source + r * rows.stride + c * columns.stride, static_cast<int32_t>(tap));
    }
  }
}

void maximum(const PoolCells& cells, float* y, uint8_t* taps) {
  constexpr int64_t kPiece = 256;
  for (int64_t first = 0; first < cells.channels; first += kPiece) {
    const int64_t count = smaller(kPiece, cells.channels - first);
    float* best = y + first;
    int32_t best_tap[kPiece];  // as wide as a float, so that one comparison selects both
    const auto first_tap = static_cast<int32_t>(cells.rows.first_tap + cells.columns.first_tap);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      best[i] = cells.source[first + i];
      best_tap[i] = first_tap;
    }
    for_each_cell(cells, [&](int64_t r, int64_t c, const float* cell, int32_t tap) {
      if (r == 0 && c == 0) return;
      const float* x = cell + first;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const float value = x[i];
        const float so_far = best[i];
        const int32_t tap_so_far = best_tap[i];
        const bool wins = value > so_far || __builtin_isnan(value) != 0;
        best[i] = wins ? value : so_far;
        best_tap[i] = wins ? tap : tap_so_far;
      }
    });
    for (int64_t i = 0; i < count; ++i) taps[first + i] = static_cast<uint8_t>(best_tap[i]);
  }
}

void sum_chosen(const PoolCells& cells, const uint8_t* taps, int64_t taps_row_stride, float* y) {
  const int64_t channels = cells.channels;
  __builtin_memset(y, 0, channels * sizeof(float));
  for_each_cell(cells, [&](int64_t r, int64_t c, const float* cell, int32_t tap) {
    const uint8_t* chosen = taps + r * taps_row_stride + c * channels;
#pragma omp simd
    for (int64_t i = 0; i < channels; ++i) {
      const float value = cell[i];
      y[i] += chosen[i] == tap ? value : 0;
    }
  });
}

void weighted_sum(const PoolCells& cells, float scale, float* y) {
  const int64_t channels = cells.channels;
  __builtin_memset(y, 0, channels * sizeof(float));
  for_each_cell(cells, [&](int64_t r, int64_t c, const float* cell, int32_t /*tap*/) {
    const float weight = scale * cells.rows.weights[r] * cells.columns.weights[c];
#pragma omp simd
    for (int64_t i = 0; i < channels; ++i) y[i] += weight * cell[i];
  });
}

}  // namespace

PoolKernels pool_kernels() { return {maximum, sum_chosen, weighted_sum}; }

}  // namespace enginebench::cpu::KERNEL_TARGET

#include "backends/cpu/kernels/exponential.h"
#include "backends/cpu/kernels/rows.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

float to_probabilities(const ScoreRow& row) {
  float* scores = row.scores;
  const float* mask = row.mask;
  const int64_t count = row.count;
  const float scale = row.scale;
  const float largest = row_max(
      count, [=](auto z, int64_t i) INLINE { return at(z, scores, i) * scale + at(z, mask, i); });
  const float shift = largest > -__builtin_inff() ? largest : 0;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) scores[i] = bounded_exp(scores[i] * scale + mask[i] - shift);
  const float sum = row_sum(count, [=](auto z, int64_t i) INLINE { return at(z, scores, i); });
  if (sum == 0) return 0;
  const float share = 1 / sum;
  for_each_column(count,
                  [=](auto z, int64_t i) INLINE { store(scores + i, at(z, scores, i) * share); });
  return shift + __builtin_logf(sum);
}

void to_gradients(const ScoreRow& row, float log_sum, float mean_slope, float* slopes) {
  float* scores = row.scores;
  const float* mask = row.mask;
  const int64_t count = row.count;
  const float scale = row.scale;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float probability = bounded_exp(scores[i] * scale + mask[i] - log_sum);
    scores[i] = probability;
    slopes[i] = scale * probability * (slopes[i] - mean_slope);
  }
}

float dot(const float* a, const float* b, int64_t count) {
  return row_sum(count, [=](auto z, int64_t i) INLINE { return at(z, a, i) * at(z, b, i); });
}

}  // namespace

AttentionKernels attention_kernels() { return {to_probabilities, to_gradients, dot}; }

}  // namespace enginebench::cpu::KERNEL_TARGET

#include "backends/cpu/kernels/exponential.h"
#include "backends/cpu/kernels/vectors.h"
#include "core/random.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

void convert(const uint8_t* x, float* y, int64_t count, float divisor, float offset) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = static_cast<float>(x[i]) / divisor + offset;
}

void add(const float* a, const float* b, float* y, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
}

void relu(const float* x, float* y, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] < 0 ? 0 : x[i];
}

void relu_grad(const float* dy, const float* y, float* dx, int64_t count, float scale) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float passed = dy[i] * scale;
    dx[i] = y[i] > 0 ? passed : 0;
  }
}

void tanh(const float* x, float* y, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float size = __builtin_fabsf(x[i]);
    const float square = size * size;
    const float e = exp_nonpositive(-2 * size);
    // Near zero, 1 - e would lose its digits.
    const float series = size - size * square * (1.0F / 3 - square * (2.0F / 15));
    y[i] = __builtin_copysignf(size < 0.1F ? series : (1 - e) / (1 + e), x[i]);
  }
}

void tanh_grad(const float* dy, const float* y, float* dx, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) dx[i] = dy[i] * (1 - y[i] * y[i]);
}

void dropout(const float* x, float* y, int64_t count, uint64_t key, int64_t first, float rate) {
  const float scale = 1 / (1 - rate);
  auto element = static_cast<uint32_t>(first);
#pragma omp simd linear(element)
  for (int64_t i = 0; i < count; ++i) {
    const float kept = x[i] * scale;
    y[i] = dropout_keeps(key, element++, rate) ? kept : 0;
  }
}

}  // namespace

ElementwiseKernels elementwise_kernels() {
  return {convert, add, relu, relu_grad, tanh, tanh_grad, dropout};
}

}  // namespace enginebench::cpu::KERNEL_TARGET

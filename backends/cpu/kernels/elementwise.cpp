#include "backends/cpu/kernels/target.h"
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

ElementwiseKernels elementwise_kernels() { return {convert, add, relu, relu_grad, dropout}; }

}  // namespace enginebench::cpu::KERNEL_TARGET

#pragma once

#include "backends/cpu/kernels/kernels.h"

// What the kernels of one instruction set share. The build defines KERNEL_TARGET.
namespace enginebench::cpu::KERNEL_TARGET {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats4 = float __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(4 * kLanes)));

template <typename Vector>
[[gnu::always_inline]] inline Vector load(const float* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector>
[[gnu::always_inline]] inline void store(float* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

Kernels kernels();

ElementwiseKernels elementwise_kernels();
MatrixKernels matrix_kernels();
LossKernels loss_kernels();
NormKernels norm_kernels();
PoolKernels pool_kernels();
TileShape tile_shape(int64_t columns);
void multiply(const Product& product);
void update(const Optimizer& optimizer, float step_size, const UpdateRange& range);
int64_t multiply_add_in_registers(int64_t rounds, float* value);

}  // namespace enginebench::cpu::KERNEL_TARGET

#pragma once

// Takes the place of NVIDIA's header, so that the host's compiler can build our kernels.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#include <cuda_runtime_api.h>
#include <math.h>

#include "tests/cuda/sim/threads.h"

#undef __shared__
#define __shared__ static  // blocks run one after another
#undef __launch_bounds__
#define __launch_bounds__(...)

inline const uint3& threadIdx = enginebench::sim::position.thread;
inline const uint3& blockIdx = enginebench::sim::position.block;
inline const dim3& blockDim = enginebench::sim::position.block_size;
inline const dim3& gridDim = enginebench::sim::position.grid_size;

inline void __syncthreads() { enginebench::sim::block_barrier(); }
inline void __threadfence() {}
inline float __shfl_xor_sync(unsigned mask, float value, int lane_bits) {
  return enginebench::sim::shuffle_xor(mask, value, lane_bits);
}
inline unsigned atomicInc(unsigned* counter, unsigned most) {
  const unsigned before = *counter;
  *counter = before >= most ? 0 : before + 1;
  return before;
}

template <typename Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Args), Args args) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&args);  // where a stale address could lie
#endif
  return enginebench::sim::launch_kernel(
      *config, [=] { kernel(args); }, &args, sizeof args);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

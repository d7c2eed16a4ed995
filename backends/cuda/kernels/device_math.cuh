#pragma once

#include <cuda_runtime.h>

#include <cmath>

namespace enginebench::cuda {

// What the formulas of core/graph/function_table.h are computed with.
struct DeviceMath {
  using Real = float;
  static __device__ float exp(float x) { return expf(x); }
  static __device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }
  static __device__ float tanh(float x) { return tanhf(x); }
  static __device__ float erfc(float x) { return erfcf(x); }
  static __device__ float sqrt(float x) { return sqrtf(x); }
  static __device__ float expm1(float x) { return expm1f(x); }
  static __device__ float softplus(float x) { return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x))); }
  static __device__ float log(float x) { return logf(x); }
  static __device__ float erf(float x) { return erff(x); }
  static __device__ float floor(float x) { return floorf(x); }
  static __device__ float pow(float x, float y) { return powf(x, y); }
  static __device__ float sin(float x) { return sin_pi(x * M_1_PI); }
  static __device__ float cos(float x) { return sin_pi(x * M_1_PI + 0.5); }

  // sinf keeps an array for large angles in local memory, which every chain would pay for.
  static __device__ float sin_pi(double half_turns) {
    const double whole = rint(half_turns);
    const float x = static_cast<float>(half_turns - whole) * static_cast<float>(M_PI);
    const float q = x * x;
    const float high = 1.0F / 5040 - q * (1.0F / 362880 - q * (1.0F / 39916800.0F));
    const float sine = x - x * q * (1.0F / 6 - q * (1.0F / 120 - q * high));
    return rint(whole / 2) == whole / 2 ? sine : -sine;
  }
};

}  // namespace enginebench::cuda

#pragma once

#include "backends/cpu/kernels/exponential.h"
#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {

// Without calls or branches, so that loops over them vectorise.
struct SimdMath {
  using Real = float;

  // Squaring overflows where e^x does.
  INLINE static float exp(float x) {
    const float root = bounded_exp((x > 90 ? 90 : x) / 2);
    return root * root;
  }
  INLINE static float sigmoid(float x) {
    const float share = 1 / (1 + bounded_exp(-x));
    return x < kLowestExponent ? 0 : share;
  }

  INLINE static float tanh(float x) {
    const float size = __builtin_fabsf(x);
    const float square = size * size;
    const float e = bounded_exp(-2 * size);
    // Near zero, 1 - e would lose its digits.
    const float series = size - size * square * (1.0F / 3 - square * (2.0F / 15));
    return __builtin_copysignf(size < 0.1F ? series : (1 - e) / (1 + e), x);
  }
  // Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
  INLINE static float erfc(float x) {
    const float t = 1 / (1 + 0.3275911F * __builtin_fabsf(x));
    const float series =
        (((1.061405429F * t - 1.453152027F) * t + 1.421413741F) * t - 0.284496736F) * t +
        0.254829592F;
    const float tail = series * t * exp(-x * x);
    return x < 0 ? 2 - tail : tail;
  }
  INLINE static float sqrt(float x) { return __builtin_sqrtf(x); }

  INLINE static float expm1(float x) {
    const float high = 1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720));
    const float series = x + x * x * (0.5F + x * (1.0F / 6 + x * high));
    const float plain = exp(x) - 1;
    return __builtin_fabsf(x) < 0.25F ? series : plain;
  }

  // log((1 + s) / (1 - s)) for s from -1/3 to 1/3.
  INLINE static float log_of_ratio(float s) {
    const float q = s * s;
    const float high = 1.0F / 7 + q * (1.0F / 9 + q * (1.0F / 11 + q * (1.0F / 13)));
    return 2 * (s + s * q * (1.0F / 3 + q * (1.0F / 5 + q * high)));
  }
  INLINE static float softplus(float x) {
    const float e = bounded_exp(-__builtin_fabsf(x));
    return (x > 0 ? x : 0) + log_of_ratio(e / (2 + e));
  }
  // x is split into a power of two, and a rest from the root of 1/2 to that of 2.
  INLINE static float log(float x) {
    constexpr uint32_t kRootOfHalf = 0x3F3504F3;
    constexpr uint32_t kOne = 0x3F800000;
    const uint32_t bits = __builtin_bit_cast(uint32_t, x) + (kOne - kRootOfHalf);
    const auto twos = static_cast<float>(static_cast<int32_t>(bits >> 23U) - 127);
    const auto rest = __builtin_bit_cast(float, (bits & 0x7FFFFFU) + kRootOfHalf);
    const float finite = twos * 0.693147181F + log_of_ratio((rest - 1) / (rest + 1));
    const float not_positive = x == 0 ? -__builtin_inff() : __builtin_nanf("");
    const float positive = x < __builtin_inff() ? finite : x;
    return x > 0 ? positive : not_positive;
  }

  INLINE static float erf(float x) {
    const float q = x * x;
    // Near zero, 1 - erfc would lose its digits.
    const float high = 1.0F / 42 - q * (1.0F / 216 - q * (1.0F / 1320));
    const float series = 1.12837917F * x * (1 - q * (1.0F / 3 - q * (0.1F - q * high)));
    const float plain = __builtin_copysignf(1 - erfc(__builtin_fabsf(x)), x);
    return q < 0.25F ? series : plain;
  }
  INLINE static float floor(float x) { return __builtin_floorf(x); }

  // These three are calls after all: the C library is right for large angles and whole powers.
  INLINE static float sin(float x) { return __builtin_sinf(x); }
  INLINE static float cos(float x) { return __builtin_cosf(x); }
  INLINE static float pow(float x, float y) { return __builtin_powf(x, y); }
};

}  // namespace enginebench::cpu::KERNEL_TARGET

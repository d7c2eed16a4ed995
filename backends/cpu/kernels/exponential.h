#pragma once

#include <cstdint>

// These make no calls, so that loops over them vectorise. A NaN stays one.
namespace enginebench::cpu::KERNEL_TARGET {

inline constexpr float kLowestExponent = -87;

// e^x for x from -87 to 88.
[[gnu::always_inline]] inline float exp_in_range(float x) {
  // Adding it leaves a rounded integer in the low bits, with a float's bias of 127.
  constexpr float kRounder = 0x1.8p23F + 127;
  const float shifted = x * 1.44269504F + kRounder;
  const float twos = shifted - kRounder;
  const float r = (x - twos * 0.693359375F) + twos * 2.12194440e-4F;  // ln 2 in two parts
  // Fitted for the least relative error, which is 1e-7.
  const float series = ((0.00829028365F * r + 0.0418980981F) * r + 0.166676376F) * r + 0.499991483F;
  return ((series * r + 0.999999707F) * r + 1) *
         __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, shifted) << 23U);
}

// e^x for x <= 88.
[[gnu::always_inline]] inline float bounded_exp(float x) {
  const float power = exp_in_range(x);
  return x < kLowestExponent ? 0 : power;
}

}  // namespace enginebench::cpu::KERNEL_TARGET

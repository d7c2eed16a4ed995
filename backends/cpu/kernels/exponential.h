#pragma once

#include <cstdint>

namespace enginebench::cpu::KERNEL_TARGET {

// e^x for x <= 88, without a call, so that loops over it vectorise. A NaN stays one.
[[gnu::always_inline]] inline float bounded_exp(float x) {
  constexpr float kLowest = -87;
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves a rounded integer in the low bits
  const float bounded = x < kLowest ? kLowest : x;
  const float shifted = bounded * 1.44269504F + kRounder;
  const float twos = shifted - kRounder;
  const float r = (bounded - twos * 0.693359375F) + twos * 2.12194440e-4F;  // ln 2 in two parts
  float series = 1.0F / 5040;
  series = (series * r + 1.0F / 720) * r + 1.0F / 120;
  series = (series * r + 1.0F / 24) * r + 1.0F / 6;
  series = ((series * r + 0.5F) * r + 1) * r + 1;
  const uint32_t power = (__builtin_bit_cast(uint32_t, shifted) + 127) << 23U;
  return x < kLowest ? 0 : series * __builtin_bit_cast(float, power);
}

}  // namespace enginebench::cpu::KERNEL_TARGET

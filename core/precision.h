#pragma once

#include <array>
#include <string_view>

namespace enginebench {

// fp32 is strict. tf32 rounds the operands of products. fp16 and bf16 are the types of activations,
// their gradients and the weights in use; arithmetic, statistics, losses and master weights are
// fp32.
enum class Precision { fp32, tf32, fp16, bf16 };
inline constexpr std::array<std::string_view, 4> kPrecisionNames = {"fp32", "tf32", "fp16", "bf16"};

inline std::string_view name_of(Precision precision) {
  return kPrecisionNames[static_cast<size_t>(precision)];
}

inline bool is_16_bit(Precision precision) {
  return precision == Precision::fp16 || precision == Precision::bf16;
}

// The nearest value of that type, ties to even, or infinity beyond its range.
float round_to(Precision precision, float value);

// The largest relative error of that rounding.
double unit_roundoff(Precision precision);

}  // namespace enginebench

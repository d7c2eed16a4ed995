#include "core/precision.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace enginebench {
namespace {

// Of fp32's 24 significant bits.
unsigned dropped_bits(Precision precision) {
  return precision == Precision::fp32 ? 0 : precision == Precision::bf16 ? 16 : 13;
}

}  // namespace

float round_to(Precision precision, float value) {
  if (precision == Precision::fp32 || !std::isfinite(value)) return value;
  if (precision == Precision::fp16) {
    if (std::abs(value) >= 65520) return std::copysign(INFINITY, value);
    if (std::abs(value) < 0x1p-14F) return std::nearbyint(value * 0x1p24F) * 0x1p-24F;
  }
  const unsigned dropped = dropped_bits(precision);
  auto bits = std::bit_cast<uint32_t>(value);
  bits += (1U << (dropped - 1)) - 1 + (bits >> dropped) % 2;
  return std::bit_cast<float>(bits >> dropped << dropped);
}

double unit_roundoff(Precision precision) {
  return std::ldexp(1, static_cast<int>(dropped_bits(precision)) - 24);
}

}  // namespace enginebench

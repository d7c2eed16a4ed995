#include "backends/cpu/kernels/target.h"

namespace enginebench::cpu::KERNEL_TARGET {

int64_t multiply_add_in_registers(int64_t rounds, float* value) {
  // Enough to keep four pipes busy, and two registers left for the constants.
  constexpr int kChains = 14;
  const Floats factor = *value - Floats{};
  const Floats term = 1 - factor;
  Floats chains[kChains];
#pragma GCC unroll 16
  for (int i = 0; i < kChains; ++i) chains[i] = factor + static_cast<float>(i);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 16
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + term;
  }
  Floats sum{};
#pragma GCC unroll 16
  for (int i = 0; i < kChains; ++i) sum += chains[i];
  *value = 0;
  for (int lane = 0; lane < kLanes; ++lane) *value += sum[lane];
  return rounds * kChains * kLanes * 2;
}

}  // namespace enginebench::cpu::KERNEL_TARGET

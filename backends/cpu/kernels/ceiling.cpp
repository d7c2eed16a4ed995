#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {

int64_t multiply_add_in_registers(int64_t rounds, float* value) {
  // Enough to keep four pipes busy, and two registers left for the constants.
  const Floats factor = *value - Floats{};
#if defined(__aarch64__) || defined(__powerpc64__)
  // Its instruction overwrites the addend, so a constant one would have to be copied each time.
  constexpr int kChains = 24;
  const auto advance = [zero = factor * 0](Floats chain) INLINE { return chain + chain * zero; };
#else
  constexpr int kChains = 14;
  const auto advance = [factor, term = 1 - factor](Floats chain)
                           INLINE { return chain * factor + term; };
#endif
  Floats chains[kChains];
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) chains[i] = factor + static_cast<float>(i);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (int i = 0; i < kChains; ++i) chains[i] = advance(chains[i]);
  }
  Floats sum{};
#pragma GCC unroll 24
  for (int i = 0; i < kChains; ++i) sum += chains[i];
  *value = 0;
  for (int lane = 0; lane < kLanes; ++lane) *value += sum[lane];
  return rounds * kChains * kLanes * 2;
}

}  // namespace enginebench::cpu::KERNEL_TARGET

#include "backends/cpu/target.h"

#include <algorithm>
#include <cmath>

#include "core/stopwatch.h"

namespace enginebench::cpu {

// One definition of each comes from kernels/table.cpp.
// clang-format off
namespace generic { Kernels kernels(); }
namespace sse41 { Kernels kernels(); }
namespace avx { Kernels kernels(); }
namespace avx2 { Kernels kernels(); }
namespace avx512 { Kernels kernels(); }
namespace avx512_bf16 { Bf16Kernels bf16_kernels(); }
namespace neon { Kernels kernels(); }
namespace vsx { Kernels kernels(); }
// clang-format on

namespace {

Kernels kernels_for(Isa isa) {
  switch (isa) {
#ifdef __x86_64__
    case Isa::sse41:
      return sse41::kernels();
    case Isa::avx:
      return avx::kernels();
    case Isa::avx2:
      return avx2::kernels();
    case Isa::avx512:
      return avx512::kernels();
    case Isa::avx512_bf16: {
      Kernels kernels = avx512::kernels();
      kernels.bf16 = avx512_bf16::bf16_kernels();
      return kernels;
    }
#elif defined(__aarch64__)
    case Isa::neon:
      return neon::kernels();
#elif defined(__powerpc64__)
    case Isa::vsx:
      return vsx::kernels();
#endif
    default:
      return generic::kernels();
  }
}

Isa own_isa_for(Isa isa) {
  if (isa != Isa::amx) return isa;
  return bf16_dot_product_pays() ? Isa::avx512_bf16 : Isa::avx512;
}

}  // namespace

Target::Target(const CpuOptions& options)
    : CpuOptions(options),
      own_isa(own_isa_for(choose_isa(options.isa))),
      kernels(kernels_for(own_isa)) {}

bool bf16_dot_product_pays() {
  static const bool pays = [] {
    constexpr int kTurns = 16;
    constexpr int64_t kRounds = 2000;
    const std::array ways{kernels_for(Isa::avx512).bf16, kernels_for(Isa::avx512_bf16).bf16};
    std::array<double, 2> least_seconds{INFINITY, INFINITY};
    for (size_t turn = 0; turn < kTurns * ways.size(); ++turn) {
      float value = 0.5F;
      const Stopwatch watch;
      ways.at(turn % 2).multiply_add_in_cache(kRounds, &value);
      least_seconds.at(turn % 2) = std::min(least_seconds.at(turn % 2), watch.seconds());
    }
    return least_seconds[1] < least_seconds[0];
  }();
  return pays;
}

}  // namespace enginebench::cpu

#include "backends/cpu/target.h"

namespace enginebench::cpu {

// One definition of each comes from kernels/table.cpp.
// clang-format off
namespace generic { Kernels kernels(); }
namespace sse41 { Kernels kernels(); }
namespace avx { Kernels kernels(); }
namespace avx2 { Kernels kernels(); }
namespace avx512 { Kernels kernels(); }
namespace neon { Kernels kernels(); }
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
#elif defined(__aarch64__)
    case Isa::neon:
      return neon::kernels();
#endif
    default:
      return generic::kernels();
  }
}

}  // namespace

Target::Target(const CpuOptions& options)
    : CpuOptions(options), kernels(kernels_for(choose_isa(options.isa))) {}

}  // namespace enginebench::cpu

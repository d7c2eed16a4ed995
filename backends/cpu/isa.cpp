#include "backends/cpu/isa.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__powerpc64__)
#include <sys/auxv.h>
#endif

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/target.h"
#include "core/error.h"

namespace enginebench {
namespace {

#ifdef __x86_64__
// Linux saves the tiles' registers only for a process that has asked it to.
bool may_use_amx() {
  constexpr unsigned kTilesAndBf16 = 1U << 24U | 1U << 22U;
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  std::array<unsigned, 4> words{};
  __get_cpuid_count(7, 0, words.data(), &words[1], &words[2], &words[3]);
  return (words[3] & kTilesAndBf16) == kTilesAndBf16 &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

}  // namespace

std::string_view name_of(Isa isa) { return kIsaNames[static_cast<size_t>(isa)]; }

std::vector<Isa> usable_isas([[maybe_unused]] Precision precision) {
  std::vector<Isa> usable{Isa::generic};
#ifdef __x86_64__
  // The compiler's runtime checks XGETBV too, so a set whose registers the kernel does not save
  // counts as absent.
  if (!__builtin_cpu_supports("sse4.1")) return usable;
  usable.push_back(Isa::sse41);
  if (!__builtin_cpu_supports("avx")) return usable;
  usable.push_back(Isa::avx);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return usable;
  usable.push_back(Isa::avx2);
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
    return usable;
  usable.push_back(Isa::avx512);
  if (precision != Precision::bf16 || !__builtin_cpu_supports("avx512bf16")) return usable;
  usable.push_back(Isa::avx512_bf16);
  if (!is_onednn_too_old() && may_use_amx()) usable.push_back(Isa::amx);
#elif defined(__aarch64__)
  usable.push_back(Isa::neon);  // every such CPU has it
#elif defined(__powerpc64__)
  if ((getauxval(AT_HWCAP2) & PPC_FEATURE2_ARCH_3_00) != 0) usable.push_back(Isa::vsx);
#endif
  return usable;
}

Isa choose_isa(std::optional<Isa> requested, Precision precision) {
  if (requested == Isa::amx && is_onednn_too_old())
    throw unavailable("amx needs oneDNN 2.6, and this is {}; use --isa=auto", onednn_version());
  const bool wants_bf16 = requested && has_bf16_products(*requested);
  const std::vector<Isa> usable = usable_isas(wants_bf16 ? Precision::bf16 : precision);
  if (!requested) {
    const bool is_slower = usable.back() == Isa::avx512_bf16 && !cpu::bf16_dot_product_pays();
    return is_slower ? Isa::avx512 : usable.back();
  }
  if (std::ranges::find(usable, *requested) == usable.end()) {
    throw unavailable("this CPU or its operating system lacks {}; use --isa={} or --isa=auto",
                      name_of(*requested), name_of(usable.back()));
  }
  return *requested;
}

}  // namespace enginebench

#include "backends/cpu/isa.h"

#include <algorithm>

#include "core/error.h"

namespace enginebench {

std::string_view name_of(Isa isa) { return kIsaNames[static_cast<size_t>(isa)]; }

std::vector<Isa> usable_isas() {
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
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    usable.push_back(Isa::avx512);
  }
#elif defined(__aarch64__)
  usable.push_back(Isa::neon);  // every such CPU has it
#endif
  return usable;
}

Isa choose_isa(std::optional<Isa> requested) {
  const std::vector<Isa> usable = usable_isas();
  if (!requested) return usable.back();
  if (std::ranges::find(usable, *requested) == usable.end()) {
    throw unavailable("this CPU or its operating system lacks {}; use --isa={} or --isa=auto",
                      name_of(*requested), name_of(usable.back()));
  }
  return *requested;
}

}  // namespace enginebench

#include "runtime/host/cpu_identity.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "runtime/host/system_files.h"

namespace enginebench {

CpuIdentity identify_cpu() {
  CpuIdentity identity;
#ifdef __x86_64__
  struct Leaf {
    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &a, &b, &c, &d); }
    unsigned a = 0, b = 0, c = 0, d = 0;
  };
  const Leaf brand[] = {Leaf(0x80000002), Leaf(0x80000003), Leaf(0x80000004)};
  identity.name.assign(reinterpret_cast<const char*>(brand), sizeof brand);
  identity.name.erase(identity.name.find_last_not_of(std::string_view(" \0", 2)) + 1);
  identity.name.erase(0, identity.name.find_first_not_of(' '));

  constexpr unsigned kZen = 0x17;
  const Leaf features(1);
  const unsigned family = (features.a >> 8 & 0xF) + (features.a >> 20 & 0xFF);
  identity.hypervisor = features.c >> 31 != 0;
  identity.should_have_avx2 =
      (Leaf(7).b & bit_AVX2) != 0 || (Leaf(0).b == signature_AMD_ebx && family >= kZen);
#else
  // Arm's cores have numbers only, but boards have names.
  identity.name = read_entry("/proc/cpuinfo", "Model").value_or("");
  if (const auto part = read_entry("/proc/cpuinfo", "CPU part"); part && identity.name.empty())
    identity.name =
        "Arm CPU " + read_entry("/proc/cpuinfo", "CPU implementer").value_or("") + "/" + *part;
#endif
  if (identity.name.empty())
    identity.name = read_entry("/proc/cpuinfo", "model name").value_or("unknown CPU");
  return identity;
}

}  // namespace enginebench

#include "runtime/host/cpu_identity.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__powerpc64__)
#include <sys/auxv.h>
#endif

#include "core/names.h"
#include "runtime/host/system_files.h"

namespace enginebench {

std::string cpu_name_in(const std::filesystem::path& cpuinfo) {
  // Such as "POWER9 (raw), altivec supported".
  const std::string cpu = read_entry(cpuinfo, "cpu").value_or("");
  if (lower_case(cpu).starts_with("power")) return cpu.substr(0, cpu.find_first_of(" ,"));
  // Arm's cores have numbers only, but boards have names.
  if (const auto board = read_entry(cpuinfo, "Model")) return *board;
  const auto part = read_entry(cpuinfo, "CPU part");
  return part ? "Arm CPU " + read_entry(cpuinfo, "CPU implementer").value_or("") + "/" + *part : "";
}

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
  identity.name = cpu_name_in("/proc/cpuinfo");
#endif
#ifdef __powerpc64__
  const unsigned long features = getauxval(AT_HWCAP2);
  if (identity.name.empty())
    identity.name = (features & PPC_FEATURE2_ARCH_3_1) != 0    ? "POWER10"
                    : (features & PPC_FEATURE2_ARCH_3_00) != 0 ? "POWER9"
                                                               : "POWER8";
  identity.hypervisor = read_entry("/proc/cpuinfo", "platform") == "pSeries";
#endif
  if (identity.name.empty())
    identity.name = read_entry("/proc/cpuinfo", "model name").value_or("unknown CPU");
  return identity;
}

}  // namespace enginebench

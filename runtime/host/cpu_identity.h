#pragma once

#include <string>

namespace enginebench {

// From CPUID where there is one: under an emulator, /proc/cpuinfo describes another CPU.
struct CpuIdentity {
  std::string name;
  bool hypervisor = false;
  bool should_have_avx2 = false;  // CPUID offers it, or every CPU of this family has it
};

CpuIdentity identify_cpu();

}  // namespace enginebench

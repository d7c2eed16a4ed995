#pragma once

#include <filesystem>
#include <string>

namespace enginebench {

// From CPUID where there is one: under an emulator, /proc/cpuinfo describes another CPU.
struct CpuIdentity {
  std::string name;
  bool hypervisor = false;
  bool should_have_avx2 = false;  // CPUID offers it, or every CPU of this family has it
};

CpuIdentity identify_cpu();

// Of an Arm or POWER CPU, from a file like /proc/cpuinfo. Empty if that names neither.
std::string cpu_name_in(const std::filesystem::path& cpuinfo);

}  // namespace enginebench

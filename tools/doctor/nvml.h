#pragma once

#include <string>

#include "tools/doctor/facts.h"

namespace enginebench::doctor {

// The bits of GpuState::clock_reasons.
inline constexpr uint64_t kClocksSetByUser = 0x2;
inline constexpr uint64_t kPowerCap = 0x4;
inline constexpr uint64_t kHardwareSlowdown = 0x8;
inline constexpr uint64_t kTooHot = 0x20 | 0x40;
inline constexpr uint64_t kPowerBrake = 0x80;

// The driver's management library, loaded at run time. What it cannot tell stays 0.
class Nvml {
 public:
  explicit Nvml(const std::string& pci_address);
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  void read_clocks_and_power(GpuState& state) const;
  void read_link(GpuState& state) const;

 private:
  template <typename... Arguments>
  bool call(const char* function, Arguments... arguments) const;
  template <typename Result = unsigned, typename... Arguments>
  Result query(const char* function, Arguments... arguments) const;

  void* library_;
  bool started_ = false;
  void* device_ = nullptr;
};

}  // namespace enginebench::doctor

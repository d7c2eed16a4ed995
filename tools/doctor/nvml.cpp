#include "tools/doctor/nvml.h"

#include <dlfcn.h>

namespace enginebench::doctor {

// Not every CUDA installation has NVML's header. Each function returns 0 for success.
template <typename... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ != nullptr ? dlsym(library_, function) : nullptr;
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == 0;
}

template <typename Result, typename... Arguments>
Result Nvml::query(const char* function, Arguments... arguments) const {
  Result result = 0;
  return device_ != nullptr && call(function, device_, arguments..., &result) ? result : 0;
}

Nvml::Nvml(const std::string& pci_address) : library_(dlopen("libnvidia-ml.so.1", RTLD_LAZY)) {
  started_ = call("nvmlInit_v2");
  // By address, as NVML and CUDA number the cards differently.
  if (!started_ || !call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &device_))
    device_ = nullptr;
}

Nvml::~Nvml() {
  if (started_) call("nvmlShutdown");
}

void Nvml::read_clocks_and_power(GpuState& state) const {
  constexpr int kMultiprocessorClock = 1;
  constexpr int kDieSensor = 0;
  state.clock_mhz = query("nvmlDeviceGetClockInfo", kMultiprocessorClock);
  state.max_clock_mhz = query("nvmlDeviceGetMaxClockInfo", kMultiprocessorClock);
  state.watts = query("nvmlDeviceGetPowerUsage") / 1e3;
  state.limit_watts = query("nvmlDeviceGetEnforcedPowerLimit") / 1e3;
  state.default_limit_watts = query("nvmlDeviceGetPowerManagementDefaultLimit") / 1e3;
  state.celsius = query("nvmlDeviceGetTemperature", kDieSensor);
  // Drivers know it by the old name, the new one, or both.
  state.clock_reasons = query<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons") |
                        query<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
}

void Nvml::read_link(GpuState& state) const {
  state.link_generation = static_cast<int>(query("nvmlDeviceGetCurrPcieLinkGeneration"));
  state.max_link_generation = static_cast<int>(query("nvmlDeviceGetMaxPcieLinkGeneration"));
  state.link_width = static_cast<int>(query("nvmlDeviceGetCurrPcieLinkWidth"));
  state.max_link_width = static_cast<int>(query("nvmlDeviceGetMaxPcieLinkWidth"));
}

}  // namespace enginebench::doctor

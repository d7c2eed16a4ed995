// Stands in for NVML, as an invented card that is too hot and whose link has stayed slow.
#include <string_view>

namespace {

int card;

template <typename Value>
int answer(const void* device, Value* result, Value value) {
  *result = value;
  return device == &card ? 0 : 2;
}

}  // namespace

#define QUERY(name, value) \
  int nvmlDeviceGet##name(void* device, unsigned* result) { return answer(device, result, value); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** device) {
  *device = &card;
  return std::string_view(address) == "00000000:00:00.0" ? 0 : 6;
}
int nvmlDeviceGetClockInfo(void* device, int clock, unsigned* result) {
  return answer(device, result, clock == 1 ? 900U : 1U);
}
int nvmlDeviceGetMaxClockInfo(void* device, int clock, unsigned* result) {
  return answer(device, result, clock == 1 ? 1800U : 1U);
}
int nvmlDeviceGetTemperature(void* device, int /*sensor*/, unsigned* result) {
  return answer(device, result, 91U);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void* device, unsigned long long* result) {
  return answer(device, result, 0x20ULL);
}
QUERY(PowerUsage, 150000U)
QUERY(CurrPcieLinkGeneration, 2U)
QUERY(MaxPcieLinkGeneration, 5U)
QUERY(CurrPcieLinkWidth, 8U)
QUERY(MaxPcieLinkWidth, 16U)
}
// NOLINTEND(readability-identifier-naming)

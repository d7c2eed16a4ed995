#pragma once

#include "runtime/devices/device.h"
#include "runtime/host/memory_budget.h"

namespace enginebench::doctor {

// The two limits of a roofline, for a device as it was opened.
struct Roofs {
  double gflops;
  double gb_per_sec;
};

// Takes about a second. Unset for the reference backend.
std::optional<Roofs> measure_roofs(const Backend& backend, const MemoryBudget& budget);

}  // namespace enginebench::doctor

#pragma once

#include <filesystem>
#include <functional>

#include "runtime/devices/device.h"
#include "runtime/host/memory_budget.h"
#include "runtime/training/model_choice.h"
#include "tools/doctor/facts.h"

// Collects facts, and judges none of them.
namespace enginebench::doctor {

struct Examination {
  DeviceOptions device;
  MemoryBudget budget;
  ModelChoice model = {};
  std::vector<std::filesystem::path> data = {};
  std::function<void(double share)> progress = [](double /*share*/) {};
};

Facts examine(Examination request);

// What can be known at once of a run on that device, with no measurement.
Facts glance(const Device& device);

// The parts of `examine`.
CpuFacts measure_cpu(const Examination& request, const Facts& known);
GpuFacts measure_gpu(const Examination& request, const Backend& gpu);

// The small model, and --model or else a convolutional one.
std::vector<TrainingRate> measure_training(const Examination& request, const Backend& backend,
                                           double ceiling_gflops);

}  // namespace enginebench::doctor

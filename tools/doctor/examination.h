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
  std::optional<std::string> python = {};  // whose frameworks to examine too
};

Facts examine(Examination request);

// The most GFLOP/s of the GPU, or without one of the CPU.
double ceiling_of(const Facts& facts, Precision precision);

// What can be known at once of a run on that device, with no measurement.
Facts glance(const Device& device);

// Well past the CPU's last cache, if there is room.
int64_t streaming_bytes(int64_t free_bytes);

// The parts of `examine`.
void measure_cpu(const Examination& request, Facts& known);
GpuFacts measure_gpu(const Examination& request, const Backend& gpu);

// The small model, and --model or else a convolutional one.
std::vector<TrainingRate> measure_training(const Examination& request, const Backend& backend,
                                           double ceiling_gflops);

}  // namespace enginebench::doctor

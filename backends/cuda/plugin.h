#pragma once

#include <functional>
#include <string>

#include "core/backend.h"

// What the program and the CUDA plug-in share. It needs no header of NVIDIA's.
namespace enginebench {

struct GpuOptions {
  int index = 0;
  bool cuda_graph = true;
  bool deterministic = false;
  std::function<void(const std::string&)> warn = {};
};

// C++ types cross here, so the program takes only a plug-in of its own version.
struct GpuPlugin {
  const char* version;
  // Throws the cause and the remedy if that GPU is not usable.
  std::unique_ptr<Backend> (*open)(const GpuOptions& options, Precision precision);
};

inline constexpr const char* kGpuPluginSymbol = "enginebench_gpu_plugin";

}  // namespace enginebench

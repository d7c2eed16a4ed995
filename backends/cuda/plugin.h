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
  bool winograd = true;
  std::function<void(const std::string&)> warn = {};
};

// The smallest pieces of work, for the doctor to time. Each call waits for the GPU.
class GpuProbe {
 public:
  virtual ~GpuProbe() = default;
  virtual void launch_and_wait(int kernels) = 0;
  // From pinned memory. Returns the bytes.
  virtual int64_t upload() = 0;
};

// C++ types cross here, so the program takes only a plug-in of its own version.
struct GpuPlugin {
  const char* version;
  // Throws the cause and the remedy if that GPU is not usable.
  std::unique_ptr<Backend> (*open)(const GpuOptions& options, Precision precision);
  // For the GPU that was opened last.
  std::unique_ptr<GpuProbe> (*make_probe)();
};

inline constexpr const char* kGpuPluginSymbol = "enginebench_gpu_plugin";

}  // namespace enginebench

#pragma once

#include <optional>
#include <string>

#include "backends/cuda/plugin.h"

namespace enginebench {

bool has_nvidia_driver();

// Why there is no point in loading the plug-in, if that is so. It loads only the driver's library.
std::optional<std::string> why_no_gpu_can_run();

// Throws the cause and the remedy.
const GpuPlugin& load_gpu_plugin();

}  // namespace enginebench

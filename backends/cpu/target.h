#pragma once

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/kernels/kernels.h"

namespace enginebench::cpu {

// What graphs are compiled for.
struct Target : CpuOptions {
  explicit Target(const CpuOptions& options);

  Kernels kernels;
};

}  // namespace enginebench::cpu

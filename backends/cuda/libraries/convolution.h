#pragma once

#include <optional>

#include "backends/cuda/libraries/candidate.h"
#include "backends/cuda/libraries/cudnn_descriptor.h"
#include "backends/cuda/libraries/product.h"
#include "backends/cuda/plugin.h"

namespace enginebench::cuda {

// Stands in for a handle, to make plans that cannot be run. It brings the names of its attributes,
// which cuDNN has only from 9.8 on.
struct AbsentGpu {
  Descriptor properties;
  cudnnBackendAttributeName_t of_heuristics;
  cudnnBackendAttributeName_t of_plan;
};

struct CudnnTarget {
  cudnnHandle_t handle = nullptr;
  std::optional<AbsentGpu> absent = {};
};

// cuDNN's favourite plans, then its fallbacks, that keep to the product's precision and
// scratch.
std::vector<Candidate> convolution_candidates(const CudnnTarget& target, const Product& product,
                                              const GpuOptions& options);

}  // namespace enginebench::cuda

#pragma once

#include "backends/cuda/libraries/candidate.h"
#include "backends/cuda/libraries/cudnn_plans.h"
#include "backends/cuda/libraries/product.h"
#include "backends/cuda/plugin.h"

namespace enginebench::cuda {

// cuDNN's favourite plans, then its fallbacks, that keep to the product's precision and
// scratch.
std::vector<Candidate> convolution_candidates(const CudnnTarget& target, const Product& product,
                                              const GpuOptions& options);

}  // namespace enginebench::cuda

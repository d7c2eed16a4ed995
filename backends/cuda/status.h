#pragma once

#include <cuda_runtime_api.h>

namespace enginebench::cuda {

// Throws an error that says what failed, why, and what to do.
void check(cudaError_t status, const char* doing);

// For destructors, which can only warn.
void warn_unless_released(bool released, const char* what) noexcept;

}  // namespace enginebench::cuda

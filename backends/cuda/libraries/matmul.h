#pragma once

#include <cublasLt.h>

#include "backends/cuda/libraries/candidate.h"
#include "backends/cuda/libraries/product.h"

namespace enginebench::cuda {

// Throws a LibraryError.
void check(cublasStatus_t status, const char* doing);

// cuBLASLt's favourite algorithms for a product of matrices. A bias has the type of the result.
std::vector<Candidate> matmul_candidates(cublasLtHandle_t handle, cudaStream_t stream,
                                         const Product& product, cublasLtEpilogue_t epilogue,
                                         const Operands& example);

}  // namespace enginebench::cuda

#pragma once

#include "backends/cuda/libraries/convolution.h"
#include "backends/cuda/libraries/matmul.h"
#include "backends/cuda/tuner.h"

namespace enginebench::cuda {

// What all states and executables on one GPU share. Every kernel runs on `stream`.
struct Context {
  Context(GpuOptions gpu_options, Precision wanted);

  const GpuOptions options;
  const Precision precision;
  const Stream stream;
  const Stream copy_stream;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn;
  Owned<cublasLtHandle_t, cublasLtDestroy> cublas;
  Tuner tuner{stream, options};
};

}  // namespace enginebench::cuda

#pragma once

#include "backends/cuda/libraries/communicator.h"
#include "backends/cuda/libraries/convolution.h"
#include "backends/cuda/libraries/matmul.h"
#include "backends/cuda/tuner.h"

namespace enginebench::cuda {

// What all states and executables on one GPU share. Every kernel runs on `stream`.
struct Context {
  Context(GpuOptions gpu_options, Precision wanted);

  // Made at the first call, which all replicas make together.
  const Communicator& communicator();
  // For an event of `stream`.
  void wait(const Event& event) const { nccl ? nccl->wait(event) : event.wait(); }

  const GpuOptions options;
  const Precision precision;
  const Stream stream;
  const Stream copy_stream;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn;
  Owned<cublasLtHandle_t, cublasLtDestroy> cublas;
  Tuner tuner{stream, options};
  std::optional<Communicator> nccl;
};

}  // namespace enginebench::cuda

#include "backends/cuda/status.h"

#include <cstdio>
#include <exception>

#include "core/error.h"

namespace enginebench::cuda {
namespace {

std::string_view remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "use a smaller --batch_size, or end the other programs that nvidia-smi lists";
    case cudaErrorStubLibrary:
      return "the libcuda.so.1 that was loaded is the toolkit's stub, so take its folder out of "
             "LD_LIBRARY_PATH";
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return "the driver's library does not match its kernel module, as after an update, so reboot";
    case cudaErrorDevicesUnavailable:
      return "another program has the GPU to itself, which nvidia-smi shows";
    case cudaErrorNoKernelImageForDevice:
      return "this build has no code for the card, so add it to CMAKE_CUDA_ARCHITECTURES";
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorCallRequiresNewerDriver:
      return "update the NVIDIA driver";
    default:
      return "see whether nvidia-smi and dmesg show a healthy GPU";
  }
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw unavailable("CUDA failed while {}: {} ({}); {}", doing, cudaGetErrorString(status),
                    cudaGetErrorName(status), remedy_for(status));
}

void warn_unless_released(bool released, const char* what) noexcept {
  // After a failure of the device, everything fails, and the first error is the one that counts.
  if (released || std::uncaught_exceptions() > 0) return;
  std::fprintf(stderr, "enginebench: CUDA could not release %s\n", what);
}

}  // namespace enginebench::cuda

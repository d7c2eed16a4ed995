#include "backends/cuda/probe.h"

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/resources.h"

namespace enginebench::cuda {
namespace {

class CudaProbe final : public GpuProbe {
 public:
  CudaProbe() { stream_.wait(); }

  void launch_and_wait(int kernels) override {
    const Cast one_value{device_.data(), DType::u8, device_.data() + DeviceMemory::kAlignment,
                         DType::f32, 1};
    for (int i = 0; i < kernels; ++i) launch(one_value, stream_.get());
    stream_.wait();
  }

  int64_t upload() override {
    stream_.copy(device_.data(), host_.data(), kBytes, cudaMemcpyHostToDevice);
    stream_.wait();
    return kBytes;
  }

 private:
  static constexpr int64_t kBytes = int64_t{32} << 20;

  Stream stream_;
  PinnedMemory host_{kBytes};
  DeviceMemory device_{kBytes, stream_};
};

}  // namespace

std::unique_ptr<GpuProbe> make_probe() { return std::make_unique<CudaProbe>(); }

}  // namespace enginebench::cuda

#include "backends/cuda/plugin.h"

#include "backends/cuda/executable.h"
#include "backends/cuda/probe.h"
#include "backends/cuda/selection.h"

namespace enginebench::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(const GpuOptions& options, Precision precision)
      : gpu_(select_gpu(options.index, precision)),
        context_(std::make_shared<Context>(options, precision)) {}

  DeviceInfo describe() const override {
    GpuInfo now = gpu_;
    now.usable_bytes = usable_memory();
    return {"gpu", "generic", 1, context_->precision, now};
  }
  // All updates share one launch, so none is fused into a product.
  bool supports(const Node& node) const override {
    const auto* product = std::get_if<op::DenseGradWeights>(&node.op);
    return product == nullptr || !product->update;
  }
  MemoryNeed memory_need(const Graph& graph) const override {
    return cuda::memory_need(graph, context_->precision,
                             context_->options.update_on_host != nullptr);
  }
  std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const override {
    return std::make_unique<CudaState>(context_, variables);
  }
  std::unique_ptr<Executable> compile(const Graph& graph, State& state) const override {
    return cuda::compile(graph, dynamic_cast<CudaState&>(state));
  }

 private:
  GpuInfo gpu_;
  std::shared_ptr<Context> context_;
};

std::unique_ptr<Backend> open(const GpuOptions& options, Precision precision) {
  return std::make_unique<CudaBackend>(options, precision);
}

}  // namespace

extern "C" const GpuPlugin enginebench_gpu_plugin = {ENGINEBENCH_VERSION, open, make_probe,
                                                     make_peer_probe};

}  // namespace enginebench::cuda

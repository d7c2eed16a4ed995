#include "backends/cpu/cpu_backend.h"

#include <omp.h>

#include "backends/cpu/executable.h"
#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/traffic.h"
#include "core/error.h"

namespace enginebench {
namespace cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options) : target_(options) {}

  DeviceInfo describe() const override {
    return {"cpu", std::string(name_of(target_.isa)), target_.threads, target_.precision};
  }
  // The bands of a depthwise convolution share rows of dy, so they do not sum it. Nor does a
  // product of pairs, whose gradient is whole only after its last block of pixels.
  bool supports(const Node& node) const override {
    const auto* conv = std::get_if<op::ConvGradWeights>(&node.op);
    const auto* dense = std::get_if<op::DenseGradWeights>(&node.op);
    const bool is_bf16 = target_.precision == Precision::bf16;
    if (dense != nullptr) return !is_bf16 || !(dense->bias || dense->update);
    return conv == nullptr || !conv->bias || (conv->groups == 1 && !is_bf16);
  }
  bool reads_master_weights() const override { return true; }
  MemoryNeed memory_need(const Graph& graph) const override {
    const OpenMpScope no_threads_in_onednn(1);
    const Program program = lower(for_lowering(graph, target_), target_);
    MemoryNeed need{0, program.workspace_bytes, program.executable_bytes + program.table_bytes};
    for (const Variable& variable : graph.variables()) need.state += stored_bytes(variable);
    return need;
  }
  StepTraffic traffic(const Graph& graph) const override {
    const OpenMpScope no_threads_in_onednn(1);
    return {traffic_of(lower(for_lowering(graph, target_), target_))};
  }
  std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const override {
    return std::make_unique<CpuState>(variables, target_);
  }
  std::unique_ptr<Executable> compile(const Graph& graph, State& state) const override {
    const OpenMpScope no_threads_in_onednn(1);
    return std::make_unique<CpuExecutable>(graph, target_, dynamic_cast<CpuState&>(state));
  }

 private:
  Target target_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  if (options.conv_kernels == ConvKernels::onednn && !can_cap_onednn(options.isa)) {
    throw unavailable("oneDNN cannot be capped to {}; use --conv_kernels=direct",
                      name_of(options.isa));
  }
  if (options.conv_kernels == ConvKernels::onednn && is_onednn_too_old()) {
    throw unavailable(
        "oneDNN {} gets some convolutions wrong; use --conv_kernels=auto, or build with 2.6 or "
        "later",
        onednn_version());
  }
  if (options.conv_kernels == ConvKernels::onednn && options.precision == Precision::bf16 &&
      !has_bf16_products(options.isa)) {
    throw unavailable("oneDNN needs avx512_bf16 or amx for bf16, not {}; use --conv_kernels=auto",
                      name_of(options.isa));
  }
  if (options.threads > omp_get_thread_limit()) {
    throw unavailable("OMP_THREAD_LIMIT allows {0} threads, not {1}; unset it or use --threads={0}",
                      omp_get_thread_limit(), options.threads);
  }
  return std::make_unique<cpu::CpuBackend>(options);
}

}  // namespace enginebench

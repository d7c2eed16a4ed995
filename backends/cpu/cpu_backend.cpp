#include "backends/cpu/cpu_backend.h"

#include <omp.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/arena.h"
#include "backends/cpu/openmp_scope.h"
#include "backends/cpu/program.h"
#include "backends/cpu/recomputation.h"
#include "backends/cpu/team.h"
#include "backends/cpu/weight_layout.h"
#include "core/error.h"
#include "core/graph/variable_table.h"

namespace enginebench {
namespace cpu {
namespace {

int64_t stored_bytes(const Variable& variable) {
  return round_up(variable.type.bytes(), kAlignment);
}

class CpuState final : public State {
 public:
  CpuState(const std::vector<Variable>& variables, const Target& target)
      : kernels_(target.kernels), table_(variables) {
    int64_t bytes = 0;
    for (const Variable& variable : variables) {
      offsets_.push_back(bytes);
      bytes += stored_bytes(variable);
      TensorType& layout = layouts_.emplace_back(variable.type);
      if (variable.kind == Variable::Kind::constant && stores_in_panels(layout.shape, target))
        layout.shape.resize(2);
    }
    values_.reserve(bytes);
  }

  void write(const std::string& variable, std::span<const float> values) override {
    const size_t index = table_.find(variable, values.size());
    to_device_order(kernels_, layouts_[index], values.data(), floats(index));
    ++writes_;
  }
  void read(const std::string& variable, std::span<float> values) const override {
    const size_t index = table_.find(variable, values.size());
    to_host_order(kernels_, layouts_[index], floats(index), values.data());
  }

  std::byte* storage(const Variable& variable) const {
    return values_.data() + offsets_[table_.find(variable)];
  }
  Arena& workspace() { return workspace_; }
  int64_t writes() const { return writes_; }

 private:
  float* floats(size_t index) const {
    return reinterpret_cast<float*>(values_.data() + offsets_[index]);
  }

  Kernels kernels_;
  VariableTable table_;
  std::vector<int64_t> offsets_;
  std::vector<TensorType> layouts_;
  int64_t writes_ = 0;
  Arena values_;
  Arena workspace_;
};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Graph& graph, const Target& target, CpuState& state)
      : graph_(with_recomputation(graph, target)),
        target_(target),
        program_(lower(graph_, target_)),
        team_(target.threads),
        state_(state),
        workspace_(state.workspace()) {
    for (const auto& prepare : program_.preparations) prepare();
    workspace_.reserve(program_.workspace_bytes);
    own_.reserve(program_.executable_bytes);
    bind(Buffer::Home::executable, own_);
    for (const Variable& variable : graph.variables()) {
      program_.buffers[variable.value].data = state.storage(variable);
    }
  }

  std::span<std::byte> input(int index) override {
    const Buffer& buffer = program_.buffers[graph_.inputs().at(index)];
    return {buffer.data, static_cast<size_t>(buffer.block.bytes)};
  }

  void run(const StepInputs& step) override {
    // Compiling a larger executable moves the workspace.
    if (bound_workspace_ != workspace_.data()) {
      bind(Buffer::Home::workspace, workspace_);
      for (Buffer& buffer : program_.buffers) buffer.data = buffer.address();
      bound_workspace_ = workspace_.data();
    }
    if (std::exchange(writes_at_packing_, state_.writes()) != state_.writes())
      team_.run(program_.packing_stages, step, {});
    ++runs_;
    team_.run(program_.stages, step, profiling_ ? program_.timings : std::span<OpTiming>{});
  }

  std::span<const float> output(int index) override {
    const TensorType& type = graph_.type(graph_.outputs().at(index));
    const float* values = program_.outputs[index]->floats();
    if (type.role == Role::data) return {values, static_cast<size_t>(type.elements())};
    reordered_outputs_.resize(graph_.outputs().size());
    std::vector<float>& reordered = reordered_outputs_[index];
    reordered.resize(type.elements());
    to_host_order(target_.kernels, type, values, reordered.data());
    return reordered;
  }

  double exchange_seconds() override { return team_.exchange_seconds(); }

  void start_profiling() override {
    profiling_ = true;
    runs_ = 0;
    for (OpTiming& timing : program_.timings) timing.seconds = 0;
  }
  std::vector<OpTiming> timings() const override { return mean_timings(program_.timings, runs_); }

 private:
  void bind(Buffer::Home home, const Arena& arena) {
    for (Buffer& buffer : program_.buffers) {
      if (buffer.home == home) buffer.data = arena.data() + buffer.offset;
    }
  }

  Graph graph_;
  Target target_;
  Program program_;
  Team team_;
  const CpuState& state_;
  int64_t writes_at_packing_ = -1;
  Arena& workspace_;
  Arena own_;
  const std::byte* bound_workspace_ = nullptr;
  std::vector<std::vector<float>> reordered_outputs_;
  bool profiling_ = false;
  int64_t runs_ = 0;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options) : target_(options) {}

  DeviceInfo describe() const override {
    return {"cpu", std::string(name_of(target_.isa)), target_.threads};
  }
  // The bands of a depthwise convolution share rows of dy, so they do not sum it.
  bool supports(const Node& node) const override {
    const auto* conv = std::get_if<op::ConvGradWeights>(&node.op);
    return conv == nullptr || conv->groups == 1 || !conv->bias;
  }
  MemoryNeed memory_need(const Graph& graph) const override {
    const OpenMpScope scope(target_.threads);
    const Program program = lower(with_recomputation(graph, target_), target_);
    MemoryNeed need{0, program.workspace_bytes, program.executable_bytes + program.table_bytes};
    for (const Variable& variable : graph.variables()) need.state += stored_bytes(variable);
    return need;
  }
  std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const override {
    return std::make_unique<CpuState>(variables, target_);
  }
  std::unique_ptr<Executable> compile(const Graph& graph, State& state) const override {
    const OpenMpScope scope(target_.threads);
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
  if (options.threads > omp_get_thread_limit()) {
    throw unavailable("OMP_THREAD_LIMIT allows {0} threads, not {1}; unset it or use --threads={0}",
                      omp_get_thread_limit(), options.threads);
  }
  return std::make_unique<cpu::CpuBackend>(options);
}

}  // namespace enginebench

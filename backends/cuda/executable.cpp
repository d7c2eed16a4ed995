#include "backends/cuda/executable.h"

#include <cstring>

#include "backends/cuda/inputs.h"
#include "backends/cuda/ops/lowering.h"

namespace enginebench::cuda {
namespace {

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(const Graph& graph, CudaState& state)
      : state_(state),
        stream_(state.context().stream),
        program_(lower(graph, state.layout(), state.context().precision)),
        own_(program_.bytes(Place::own), stream_),
        host_(program_.bytes(Place::host)),
        inputs_(state, graph, input_addresses()) {
    for (const Value output : graph.outputs()) {
      const TensorType& type = graph.type(output);
      outputs_.push_back({type, std::vector<float>(is_reordered(type) ? type.elements() : 0)});
    }
    state.reserve_workspace(program_.bytes(Place::workspace));
    bind();
  }
  ~CudaExecutable() override {
    warn_unless_released(cudaStreamSynchronize(stream_.get()) == cudaSuccess, "a running step");
  }

  std::span<std::byte> input(int index) override { return inputs_.host_memory(index); }
  void send_inputs() override { inputs_.send(); }
  bool select_rows(const std::shared_ptr<const ExampleTable>& table,
                   std::span<const int64_t> rows) override {
    return inputs_.select_rows(table, rows);
  }

  void run(const StepInputs& step) override {
    finish();  // the last run reads its step's values from where these go
    if (workspace_ != state_.workspace()) bind();
    const StepValues values{step.learning_rate, step.step, step.seed, step.first_example};
    std::memcpy(on_host(program_.step_values), &values, sizeof values);
    inputs_.send();
    if (!marks_.empty()) {
      run_profiled();
    } else if (graph_) {
      graph_->replay(stream_);
    } else {
      launch_all();
    }
    done_.record(stream_);
    is_running_ = true;
  }

  std::span<const float> output(int index) override {
    finish();
    Output& output = outputs_.at(index);
    const std::span values(reinterpret_cast<const float*>(on_host(program_.outputs[index])),
                           output.type.elements());
    if (!is_reordered(output.type)) return values;
    to_host_order(output.type, values, output.reordered);
    return output.reordered;
  }

  void start_profiling() override {
    while (marks_.size() <= launches_.size()) marks_.emplace_back(Event::Use::timing);
    profiled_runs_ = 0;
    for (Stage& stage : program_.stages) stage.label.seconds = 0;
  }
  std::vector<OpTiming> timings() const override {
    std::vector<OpTiming> sums;
    for (size_t i = 0; i < launches_.size(); ++i) {
      if (!launches_[i].empty()) sums.push_back(program_.stages[i].label);
    }
    return mean_timings(std::move(sums), profiled_runs_);
  }

 private:
  struct Output {
    TensorType type;
    std::vector<float> reordered;
  };

  std::byte* on_host(Tensor tensor) const { return host_.data() + program_.offset(tensor); }

  std::vector<std::byte*> input_addresses() const {
    std::vector<std::byte*> addresses;
    for (const Tensor input : program_.inputs)
      addresses.push_back(own_.data() + program_.offset(input));
    return addresses;
  }

  // Again if a later executable has made the workspace grow.
  void bind() {
    graph_.reset();
    launches_.clear();
    const Binding binding{program_,
                          state_.context(),
                          {state_.workspace(), own_.data(), state_.memory(), host_.device_view()}};
    for (Stage& stage : program_.stages) {
      launches_.emplace_back();
      stage.label.kernel.clear();
      for (const auto& part : stage.parts) {
        Kernel kernel = part(binding);
        if (!kernel.launch) continue;
        stage.label.kernel += (stage.label.kernel.empty() ? "" : ", ") + kernel.name;
        launches_.back().push_back(std::move(kernel.launch));
      }
    }
    if (state_.context().options.cuda_graph) graph_.emplace(stream_, [&] { launch_all(); });
    workspace_ = state_.workspace();
  }

  void launch_all() const {
    for (const std::vector<Launch>& stage : launches_) {
      for (const Launch& launch : stage) launch();
    }
  }

  void run_profiled() {
    marks_[0].record(stream_);
    for (size_t i = 0; i < launches_.size(); ++i) {
      for (const Launch& launch : launches_[i]) launch();
      marks_[i + 1].record(stream_);
    }
    marks_.back().wait();
    for (size_t i = 0; i < launches_.size(); ++i)
      program_.stages[i].label.seconds += marks_[i + 1].seconds_since(marks_[i]);
    ++profiled_runs_;
  }

  void finish() {
    if (std::exchange(is_running_, false)) done_.wait();
  }

  CudaState& state_;
  const Stream& stream_;
  Program program_;
  DeviceMemory own_;
  PinnedMemory host_;
  Inputs inputs_;
  std::vector<Output> outputs_;

  std::byte* workspace_ = nullptr;             // as it was at binding
  std::vector<std::vector<Launch>> launches_;  // for each stage
  std::optional<CapturedGraph> graph_;
  Event done_;
  bool is_running_ = false;
  std::vector<Event> marks_;  // between the stages, once profiling has begun
  int64_t profiled_runs_ = 0;
};

}  // namespace

MemoryNeed memory_need(const Graph& graph, Precision precision) {
  const StateLayout layout(graph.variables(), precision);
  const Program program = lower(graph, layout, precision);
  const int64_t inputs = Inputs::memory_need(graph);
  return {layout.bytes, program.bytes(Place::workspace), program.bytes(Place::own) + inputs,
          program.bytes(Place::host) + inputs};
}

std::unique_ptr<Executable> compile(const Graph& graph, CudaState& state) {
  return std::make_unique<CudaExecutable>(graph, state);
}

}  // namespace enginebench::cuda

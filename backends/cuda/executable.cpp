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
    const StepValues values{step.learning_rate, step.step, step.seed, step.first_example,
                            step.counted_labels};
    std::memcpy(on_host(program_.step_values), &values, sizeof values);
    inputs_.send();
    if (state_.server() != nullptr) state_.server()->set_step(step);
    is_running_ = true;
    next_segment_ = 0;
    // A server on the host keeps it busy, so the caller first gets to feed the next step.
    marks_.empty() ? launch_segments(state_.server() != nullptr) : run_profiled();
  }

  double exchange_seconds() override {
    finish();
    double seconds = 0;
    for (const Segment& segment : segments_) {
      if (!segment.timer) continue;
      seconds += marks_.empty() ? segment.timer->end.seconds_since(segment.timer->start)
                                : marks_[segment.end].seconds_since(marks_[segment.first]);
    }
    return seconds;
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

  // Neighbouring stages of one role. A step without exchanges is a single segment.
  struct Segment {
    struct Timer {
      Event start{Event::Use::timing};
      Event end{Event::Use::timing};
    };

    size_t first;
    size_t end;
    Stage::Role role;
    std::optional<CapturedGraph> graph = {};
    std::optional<Timer> timer = {};  // of how long the GPU waits
  };

  std::byte* on_host(Tensor tensor) const { return host_.data() + program_.offset(tensor); }

  std::vector<std::byte*> input_addresses() const {
    std::vector<std::byte*> addresses;
    addresses.reserve(program_.inputs.size());
    for (const Tensor input : program_.inputs)
      addresses.push_back(own_.data() + program_.offset(input));
    return addresses;
  }

  // Again if a later executable has made the workspace grow.
  void bind() {
    segments_.clear();
    launches_.clear();
    const Binding binding{program_,
                          state_.context(),
                          {state_.workspace(), own_.data(), state_.memory(), host_.device_view()},
                          state_.server()};
    for (Stage& stage : program_.stages) {
      launches_.emplace_back();
      stage.label.kernel.clear();
      for (const auto& part : stage.parts) {
        Kernel kernel = part(binding);
        if (!kernel.launch) continue;
        stage.label.kernel +=
            (stage.label.kernel.empty() || kernel.name.empty() ? "" : ", ") + kernel.name;
        launches_.back().push_back(std::move(kernel.launch));
      }
    }
    cut_into_segments();
    workspace_ = state_.workspace();
  }

  void cut_into_segments() {
    for (size_t stage = 0; stage < launches_.size(); ++stage) {
      if (launches_[stage].empty()) continue;
      const Stage::Role role = program_.stages[stage].role;
      if (segments_.empty() || segments_.back().role != role)
        segments_.push_back({stage, stage, role});
      segments_.back().end = stage + 1;
    }
    for (Segment& segment : segments_) {
      if (segment.role == Stage::Role::waits) segment.timer.emplace();
      if (segment.role == Stage::Role::works && state_.context().options.cuda_graph)
        segment.graph.emplace(stream_, [&] { launch_stages(segment); });
    }
  }

  void launch_stages(const Segment& segment) const {
    for (size_t stage = segment.first; stage < segment.end; ++stage) {
      for (const Launch& launch : launches_[stage]) launch();
    }
  }

  void launch_segments(bool stops_before_waiting) {
    for (; next_segment_ < segments_.size(); ++next_segment_) {
      const Segment& segment = segments_[next_segment_];
      if (segment.timer && stops_before_waiting) return;
      if (segment.timer) segment.timer->start.record(stream_);
      segment.graph ? segment.graph->replay(stream_) : launch_stages(segment);
      if (segment.timer) segment.timer->end.record(stream_);
    }
    done_.record(stream_);
  }

  void run_profiled() {
    marks_[0].record(stream_);
    for (size_t i = 0; i < launches_.size(); ++i) {
      for (const Launch& launch : launches_[i]) launch();
      marks_[i + 1].record(stream_);
    }
    next_segment_ = segments_.size();
    state_.context().wait(marks_.back());
    for (size_t i = 0; i < launches_.size(); ++i)
      program_.stages[i].label.seconds += marks_[i + 1].seconds_since(marks_[i]);
    ++profiled_runs_;
  }

  void finish() {
    if (!std::exchange(is_running_, false)) return;
    if (next_segment_ < segments_.size()) launch_segments(false);
    state_.context().wait(done_);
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
  std::vector<Segment> segments_;
  size_t next_segment_ = 0;
  Event done_;
  bool is_running_ = false;
  std::vector<Event> marks_;  // between the stages, once profiling has begun
  int64_t profiled_runs_ = 0;
};

}  // namespace

MemoryNeed memory_need(const Graph& graph, Precision precision, bool is_served_by_host) {
  const StateLayout layout(graph.variables(), precision, is_served_by_host);
  const Program program = lower(graph, layout, precision);
  const int64_t inputs = Inputs::memory_need(graph);
  return {layout.bytes, program.bytes(Place::workspace), program.bytes(Place::own) + inputs,
          program.bytes(Place::host) + inputs + (is_served_by_host ? layout.bytes * 3 / 2 : 0)};
}

std::unique_ptr<Executable> compile(const Graph& graph, CudaState& state) {
  return std::make_unique<CudaExecutable>(graph, state);
}

}  // namespace enginebench::cuda

#include "backends/reference/reference_backend.h"

#include <algorithm>

#include "backends/reference/operations.h"
#include "core/error.h"
#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "core/graph/variable_table.h"
#include "core/passes/element_types.h"
#include "core/stopwatch.h"

namespace enginebench {
namespace {

// Every type of float is held as fp32.
int64_t held_bytes(const TensorType& type) {
  return type.elements() * size_of(is_float(type.dtype) ? DType::f32 : type.dtype);
}

// TF32 is no type of a tensor, but how products read their operands.
bool rounds_operands(Precision precision, const Node& node) {
  return precision == Precision::tf32 && is_product(node.op);
}

class ReferenceState final : public State {
 public:
  explicit ReferenceState(const std::vector<Variable>& variables) : table_(variables) {
    for (const Variable& variable : variables) values_.emplace_back(variable.type.elements());
  }
  void write(const std::string& variable, std::span<const float> values) override {
    std::ranges::copy(values, values_[table_.find(variable, values.size())].begin());
  }
  void read(const std::string& variable, std::span<float> values) const override {
    std::ranges::copy(values_[table_.find(variable, values.size())], values.begin());
  }
  std::span<float> storage(const Variable& variable) { return values_[table_.find(variable)]; }

 private:
  VariableTable table_;
  std::vector<std::vector<float>> values_;
};

class ReferenceExecutable final : public Executable {
 public:
  ReferenceExecutable(const Graph& graph, ReferenceState& state, Precision precision,
                      NodeHook after_node)
      : graph_(graph),
        precision_(precision),
        after_node_(std::move(after_node)),
        owned_(graph.value_count()),
        tensors_(graph.value_count()) {
    for (const Variable& variable : graph.variables()) {
      tensors_[variable.value] = {variable.type.shape,
                                  std::as_writable_bytes(state.storage(variable))};
    }
    for (const Value input : graph.inputs()) allocate(input);
    for (const Node& node : graph.nodes()) {
      if (is_fused(node.op)) throw std::logic_error("the reference backend runs no fused node");
      reference::Call& call = calls_.emplace_back();
      for (const Value input : node.inputs) call.in.push_back(tensors_[input]);
      for (const Value output : node.outputs) call.out.push_back(allocate(output));
      timings_.push_back(timing_of(graph, node, "reference"));
    }
  }

  std::span<std::byte> input(int index) override {
    return tensors_[graph_.inputs().at(index)].bytes;
  }
  void run(const StepInputs& step) override {
    ++runs_;
    for (size_t i = 0; i < calls_.size(); ++i) {
      const Stopwatch watch;
      calls_[i].step = step;
      run_node(graph_.nodes()[i], calls_[i]);
      timings_[i].seconds += watch.seconds();
      if (after_node_)
        after_node_(graph_.nodes()[i], [&](Value value) { return tensors_[value].floats(); });
    }
  }
  std::span<const float> output(int index) override {
    return tensors_[graph_.outputs().at(index)].floats();
  }
  void start_profiling() override {
    runs_ = 0;
    for (OpTiming& timing : timings_) timing.seconds = 0;
  }
  std::vector<OpTiming> timings() const override { return mean_timings(timings_, runs_); }

 private:
  static void round(Precision precision, const reference::Tensor& tensor) {
    for (float& value : tensor.floats()) value = round_to(precision, value);
  }

  void run_node(const Node& node, reference::Call call) const {
    std::vector<std::vector<std::byte>> copies(rounds_operands(precision_, node) ? 2 : 0);
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].assign(call.in[i].bytes.begin(), call.in[i].bytes.end());
      call.in[i].bytes = copies[i];
      round(precision_, call.in[i]);
    }
    std::visit([&](const auto& op) { reference::run(op, call); }, node.op);
    // This only selects. Its input may come from a device that has kept more than 16 bits.
    if (computes(node.op, "relu", Formula::gradient_of_a)) return;
    for (size_t i = 0; i < call.out.size(); ++i) {
      if (const DType dtype = graph_.type(node.outputs[i]).dtype; is_16_bit(dtype))
        round(precision_of(dtype), call.out[i]);
    }
  }

  const reference::Tensor& allocate(Value value) {
    owned_[value].resize(held_bytes(graph_.type(value)));
    return tensors_[value] = {graph_.shape(value), owned_[value]};
  }

  Graph graph_;
  Precision precision_;
  NodeHook after_node_;
  std::vector<std::vector<std::byte>> owned_;
  std::vector<reference::Tensor> tensors_;
  std::vector<reference::Call> calls_;
  std::vector<OpTiming> timings_;
  int64_t runs_ = 0;
};

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(Precision precision, NodeHook after_node)
      : precision_(precision), after_node_(std::move(after_node)) {}

  DeviceInfo describe() const override { return {"reference", "generic", 1, precision_}; }
  bool supports(const Node& node) const override { return !is_fused(node.op); }
  MemoryNeed memory_need(const Graph& graph) const override {
    MemoryNeed need;
    for (const Variable& variable : graph.variables()) need.state += variable.type.bytes();
    for (const Value input : graph.inputs()) need.executable += graph.type(input).bytes();
    for (const Node& node : graph.nodes()) {
      int64_t copies = 0;
      for (size_t i = 0; i < 2 && rounds_operands(precision_, node); ++i)
        copies += held_bytes(graph.type(node.inputs[i]));
      // A product puts its weights in another order.
      if (is_one_of<op::Dense, op::DenseGradInput, op::Conv, op::ConvGradInput>(node.op))
        copies += held_bytes(graph.type(node.inputs[1]));
      for (const Value output : node.outputs) {
        need.executable += held_bytes(graph.type(output));
        // A product holds its sums in double.
        need.workspace = std::max(need.workspace, copies + 2 * held_bytes(graph.type(output)));
      }
    }
    return need;
  }
  std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const override {
    return std::make_unique<ReferenceState>(variables);
  }
  std::unique_ptr<Executable> compile(const Graph& graph, State& state) const override {
    return std::make_unique<ReferenceExecutable>(graph, dynamic_cast<ReferenceState&>(state),
                                                 precision_, after_node_);
  }

 private:
  Precision precision_;
  NodeHook after_node_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(Precision precision, NodeHook after_node) {
  return std::make_unique<ReferenceBackend>(precision, std::move(after_node));
}

}  // namespace enginebench

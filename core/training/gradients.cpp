#include "core/training/gradients.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

constexpr Value kNone = -1;

// Walks a graph backwards, with one rule for each operation.
class Differentiator {
 public:
  Differentiator(Graph& graph, const std::vector<Value>& sources)
      : graph_(graph), wanted_(graph.value_count()), gradient_(graph.value_count(), kNone) {
    for (const Value source : sources) wanted_[source] = true;
    for (const Node& node : graph.nodes()) {
      if (std::ranges::any_of(node.inputs, [&](Value input) { return wanted_[input]; })) {
        for (const Value output : node.outputs) wanted_[output] = true;
      }
    }
  }

  void propagate(Value y, Value dy) {
    gradient_[y] = dy;
    for (size_t i = graph_.nodes().size(); i-- > 0;) {
      node_ = graph_.nodes()[i];  // a copy, as the rules append nodes
      if (node_.outputs.empty() || !wanted_[node_.outputs[0]]) continue;
      const Value upstream = gradient_[node_.outputs[0]];
      if (upstream != kNone) std::visit([&](const auto& op) { rule(op, upstream); }, node_.op);
    }
  }

  Value gradient(Value value) const { return gradient_[value]; }

 private:
  void rule(const op::Add& /*op*/, Value dy) {
    pass(0, dy);
    pass(1, dy);
  }
  void rule(const op::BiasAdd& /*op*/, Value dy) {
    pass(0, dy);
    derive(1, op::BiasGrad{}, {dy});
  }
  void rule(const op::Relu& /*op*/, Value dy) { derive(0, op::ReluGrad{}, {dy, node_.outputs[0]}); }
  void rule(const op::Tanh& /*op*/, Value dy) { derive(0, op::TanhGrad{}, {dy, node_.outputs[0]}); }
  void rule(const op::Dropout& op, Value dy) { derive(0, op, {dy}); }
  // The input's gradient comes first: it reads the weights, which are then free to be updated.
  void rule(const op::Dense& /*op*/, Value dy) {
    derive(0, op::DenseGradInput{graph_.shape(input(0))}, {dy, input(1)});
    derive(1, op::DenseGradWeights{}, {input(0), dy});
  }
  void rule(const op::Conv& op, Value dy) {
    derive(0, op::ConvGradInput{op.window, graph_.shape(input(0))}, {dy, input(1)});
    derive(1, op::ConvGradWeights{op.window}, {input(0), dy});
  }
  void rule(const op::BatchNorm& op, Value dy) {
    const auto gives_its_moments = [&](const Node& node) {
      return is_one_of<op::Moments>(node.op) && node.reads(input(0)) &&
             node.outputs == std::vector{input(1), input(2)};
    };
    if (std::ranges::none_of(graph_.nodes(), gives_its_moments)) {
      throw bad_input("{}: batch_norm has a gradient only with its batch's own moments",
                      node_.name);
    }
    std::vector<Value> inputs{dy};
    for (const Value each : node_.inputs) inputs.push_back(each);
    const auto parts = graph_.add_node(node_.name, op::BatchNormGrad{op.epsilon, op.gamma}, inputs);
    pass(0, parts[0]);
    pass(3, parts[1]);
    if (op.gamma) pass(4, parts[2]);
  }
  void rule(const op::MaxPool& op, Value dy) {
    derive(0, op::MaxPoolGrad{op.window, graph_.shape(input(0))}, {dy, node_.outputs[1]});
  }
  void rule(const op::AveragePool& op, Value dy) {
    derive(0, op::AveragePoolGrad{op.window, graph_.shape(input(0))}, {dy});
  }
  void rule(const op::Concat& /*op*/, Value dy) {
    int64_t first = 0;
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      const int64_t count = graph_.shape(input(i)).back();
      derive(i, op::Slice{first, count}, {dy});
      first += count;
    }
  }
  void rule(const op::Loss& op, Value dy) {
    if (wanted_[input(1)]) throw bad_input("{}: a loss has no gradient for its target", node_.name);
    derive(0, op::LossGrad{op}, {input(0), input(1), dy});
  }
  template <typename Other>
  void rule(const Other& /*op*/, Value /*dy*/) {
    throw bad_input("{}: {} has no gradient rule, so it cannot lie between a weight and the loss",
                    node_.name, describe(node_.op));
  }

  Value input(size_t index) const { return node_.inputs[index]; }

  void derive(size_t index, Op op, std::vector<Value> inputs) {
    if (wanted_[input(index)]) {
      pass(index, graph_.apply(node_.name, std::move(op), std::move(inputs)));
    }
  }

  // A value with several consumers gets the sum of their gradients. The new part comes first,
  // which lets its producer take over the addition.
  void pass(size_t index, Value part) {
    if (!wanted_[input(index)]) return;
    Value& total = gradient_[input(index)];
    total = total == kNone ? part : graph_.apply(node_.name, op::Add{}, {part, total});
  }

  Graph& graph_;
  std::vector<bool> wanted_;  // whether a value depends on a source
  std::vector<Value> gradient_;
  Node node_;
};

}  // namespace

std::vector<Value> add_gradients(Graph& graph, Value y, Value dy,
                                 const std::vector<Value>& sources) {
  Differentiator differentiator(graph, sources);
  differentiator.propagate(y, dy);

  std::vector<Value> gradients;
  for (const Value source : sources) {
    gradients.push_back(differentiator.gradient(source));
    if (gradients.back() != kNone) continue;
    const auto variable = std::ranges::find(graph.variables(), source, &Variable::value);
    throw bad_input("{} does not affect the loss; connect it or remove it",
                    variable == graph.variables().end() ? "an input" : variable->name);
  }
  return gradients;
}

}  // namespace enginebench

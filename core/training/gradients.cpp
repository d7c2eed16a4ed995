#include "core/training/gradients.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/graph/layers.h"
#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

constexpr Value kNone = -1;

bool has_gradient(const Op& op, size_t input) {
  const auto* elementwise = std::get_if<op::Elementwise>(&op);
  if (elementwise != nullptr && elementwise->formula == Formula::value)
    return elementwise->function.has_gradient(input);
  return !is_one_of<op::ToInteger>(op);
}

// By Value.
std::vector<bool> values_affecting(const Graph& graph, Value y) {
  std::vector<bool> affects(graph.value_count());
  affects[y] = true;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](Value each) { return affects[each]; })) continue;
    for (const Value input : node->inputs) affects[input] = true;
  }
  return affects;
}

// Walks a graph backwards, with one rule for each operation.
class Differentiator {
 public:
  Differentiator(Graph& graph, const std::vector<Value>& sources)
      : graph_(graph), wanted_(graph.value_count()), gradient_(graph.value_count(), kNone) {
    for (const Value source : sources) wanted_[source] = true;
    for (const Node& node : graph.nodes()) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (!wanted_[node.inputs[i]] || !has_gradient(node.op, i)) continue;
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
  void rule(const op::Elementwise& op, Value dy) {
    const std::array operands{input(0), node_.inputs.back(), node_.outputs[0], dy};
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      if (!wanted_[input(i)] || !has_gradient(op, i)) continue;
      const Formula formula = i == 0 ? Formula::gradient_of_a : Formula::gradient_of_b;
      std::vector<Value> inputs;
      for (const int place : op.function.input_places(formula)) inputs.push_back(operands[place]);
      const Value part =
          op.function.passes_gradient(i)
              ? dy
              : graph_.apply(node_.name, op::Elementwise{op.function, op.constant, formula},
                             inputs);
      pass(i, summed_to(Shape(graph_.shape(input(i))), part));
    }
  }

  void rule(const op::Dropout& op, Value dy) { derive(0, op, {dy}); }
  // The input's gradient comes first: it reads the weights, which are then free to be updated.
  void rule(const op::Dense& /*op*/, Value dy) {
    derive(0, op::DenseGradInput{graph_.shape(input(0))}, {dy, input(1)});
    derive(1, op::DenseGradWeights{}, {input(0), dy});
  }
  void rule(const op::Conv& op, Value dy) {
    derive(0, op::ConvGradInput{op.window, graph_.shape(input(0)), op.groups}, {dy, input(1)});
    derive(1, op::ConvGradWeights{op.window, op.groups}, {input(0), dy});
  }

  // A transposed convolution.
  void rule(const op::ConvGradInput& op, Value dy) {
    derive(0, op::Conv{op.window, op.groups}, {dy, input(1)});
    derive(1, op::ConvGradWeights{op.window, op.groups}, {dy, input(0)});
  }

  void rule(const op::MatMul& op, Value dy) {
    if (op.transposes_a) {
      derive(0, op::MatMul{op.transposes_b, true}, {input(1), dy});
    } else {
      derive(0, op::MatMul{false, !op.transposes_b}, {dy, input(1)});
    }
    if (op.transposes_b) {
      derive(1, op::MatMul{true, op.transposes_a}, {dy, input(0)});
    } else {
      derive(1, op::MatMul{!op.transposes_a, false}, {input(0), dy});
    }
  }

  void rule(const op::Embedding& op, Value dy) {
    derive(1, op::EmbeddingGrad{graph_.shape(input(1))[0], op.padding_id}, {input(0), dy});
  }

  void rule(const op::Attention& op, Value dy) {
    std::vector<Value> inputs{dy, node_.outputs[0], node_.outputs[1]};
    for (const Value each : node_.inputs) inputs.push_back(each);
    derive_all(op::AttentionGrad{op}, inputs);
  }

  void rule(const op::LayerNorm& op, Value dy) {
    derive_all(op::LayerNormGrad{op.epsilon}, {dy, input(0), input(2)});
  }

  void rule(const op::BatchNorm& op, Value dy) {
    const auto gives_its_moments = [&](const Node& node) {
      return is_one_of<op::Moments>(node.op) && node.reads(input(0)) &&
             node.outputs == std::vector{input(1), input(2)};
    };
    if (std::ranges::none_of(graph_.nodes(), gives_its_moments)) return frozen_rule(op, dy);
    std::vector<Value> inputs{dy};
    for (const Value each : node_.inputs) inputs.push_back(each);
    const auto parts = graph_.add_node(node_.name, op::BatchNormGrad{op.epsilon, op.gamma}, inputs);
    pass(0, parts[0]);
    pass(3, parts[1]);
    if (op.gamma) pass(4, parts[2]);
  }
  // With fixed moments, a batch norm only scales each channel.
  void frozen_rule(const op::BatchNorm& op, Value dy) {
    if (std::any_of(node_.inputs.begin() + 1, node_.inputs.end(),
                    [&](Value each) { return wanted_[each]; })) {
      throw bad_input("{}: batch_norm trains only with its batch's own moments", node_.name);
    }
    const auto constant = [&](float value) {
      return graph_.apply(node_.name, op::Constant{value}, {});
    };
    const Value deviation = apply("sqrt", {apply("add", {input(2), constant(op.epsilon)})});
    pass(0,
         apply("multiply", {dy, apply("divide", {op.gamma ? input(4) : constant(1), deviation})}));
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
  void rule(const op::Slice& op, Value dy) {
    derive(0, op::Pad{op.first, graph_.shape(input(0)).back() - op.first - op.count}, {dy});
  }

  void rule(const op::Pad& op, Value dy) {
    derive(0, op::Slice{op.before, graph_.shape(input(0)).back()}, {dy});
  }

  void rule(const op::Gather& op, Value dy) {
    derive(0, op::GatherGrad{op, graph_.shape(input(0))[op.axis]}, {dy});
  }

  void rule(const op::Reorder& /*op*/, Value dy) {
    derive(0, op::Reorder{graph_.type(input(0)).role}, {dy});
  }

  void rule(const op::Reshape& /*op*/, Value dy) {
    const Shape& shape = graph_.shape(input(0));
    derive(0, op::Reshape{{shape.begin() + 1, shape.end()}}, {dy});
  }

  void rule(const op::Transpose& op, Value dy) {
    op::Transpose back = op;
    for (int64_t axis = 0; axis < std::ssize(op.order); ++axis) back.order[op.order[axis]] = axis;
    derive(0, back, {dy});
  }

  void rule(const op::Softmax& /*op*/, Value dy) {
    const Value y = node_.outputs[0];
    Shape rows = graph_.shape(y);
    rows.back() = 1;
    pass(0, apply("multiply",
                  {y, apply("subtract", {dy, summed_to(rows, apply("multiply", {dy, y}))})}));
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

  Value apply(Function function, std::vector<Value> operands) {
    return elementwise(graph_, node_.name, function, std::move(operands));
  }

  // An operand that was repeated gets the sum over its repeats.
  Value summed_to(const Shape& shape, Value x) {
    while (graph_.shape(x) != shape)
      x = graph_.apply(node_.name, op::SumTo{after_one_sum(graph_.shape(x), shape)}, {x});
    return x;
  }

  // For an operation whose outputs are the gradients of the node's first inputs.
  void derive_all(Op op, std::vector<Value> inputs) {
    const std::vector<Value> parts = graph_.add_node(node_.name, std::move(op), std::move(inputs));
    for (size_t i = 0; i < parts.size(); ++i) pass(i, parts[i]);
  }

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
    total = total == kNone ? part : apply("add", {part, total});
  }

  Graph& graph_;
  std::vector<bool> wanted_;  // whether a value has a gradient for a source
  std::vector<Value> gradient_;
  Node node_;
};

}  // namespace

std::vector<Value> add_gradients(Graph& graph, Value y, Value dy,
                                 const std::vector<Value>& sources) {
  const std::vector<bool> affects_y = values_affecting(graph, y);
  Differentiator differentiator(graph, sources);
  differentiator.propagate(y, dy);

  std::vector<Value> gradients;
  for (const Value source : sources) {
    gradients.push_back(differentiator.gradient(source));
    if (gradients.back() != kNone) continue;
    const Variable* variable = graph.variable(source);
    const std::string name = variable == nullptr ? "an input" : variable->name;
    if (!affects_y[source])
      throw bad_input("{} does not affect the loss; connect it or remove it", name);
    // It does so only in steps, as through a comparison. This formula gives zeros of any type.
    gradients.back() =
        graph.apply(name, op::Elementwise{"floor", 0, Formula::gradient_of_a}, {source});
  }
  return gradients;
}

}  // namespace enginebench

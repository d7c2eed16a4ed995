#include "core/graph/cost.h"

#include "core/graph/op_traits.h"

namespace enginebench {

namespace {

// Of one of attention's products, for an output of shape `y` and an operand that has the keys.
int64_t attention_product(const op::Attention& op, const Shape& y, const Shape& keys) {
  return op.causal ? element_count(y) * (keys[1] + 1) / 2 : element_count(y) * keys[1];
}

}  // namespace

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  // Each element of y or dy meets one output channel's weights.
  const auto count = [&](Value y, Value weights) {
    return graph.type(y).elements() * (graph.type(weights).elements() / graph.shape(weights)[0]);
  };
  if (is_one_of<op::Dense, op::Conv>(node.op)) return count(node.outputs[0], node.inputs[1]);
  if (is_one_of<op::DenseGradInput, op::ConvGradInput>(node.op)) {
    return count(node.inputs[0], node.inputs[1]);
  }
  if (is_one_of<op::ConvGradWeights>(node.op)) return count(node.inputs[1], node.outputs[0]);
  if (is_one_of<op::DenseGradWeights>(node.op)) {
    return graph.type(node.inputs[0]).elements() * graph.shape(node.inputs[1]).back();
  }
  if (const auto* product = std::get_if<op::MatMul>(&node.op)) {
    const Shape& a = graph.shape(node.inputs[0]);
    return graph.type(node.outputs[0]).elements() * a[a.size() - (product->transposes_a ? 2 : 1)];
  }
  if (const auto* op = std::get_if<op::Attention>(&node.op)) {
    return 2 * attention_product(*op, graph.shape(node.outputs[0]),
                                 graph.shape(node.inputs[op->operand_count() - 1]));
  }
  if (const auto* op = std::get_if<op::AttentionGrad>(&node.op)) {
    return 4 * attention_product(op->attention, graph.shape(node.inputs[0]),
                                 graph.shape(node.outputs.back()));
  }
  return 0;
}

int64_t multiply_accumulates(const Graph& graph) {
  int64_t total = 0;
  for (const Node& node : graph.nodes()) total += multiply_accumulates(graph, node);
  return total;
}

int64_t moved_bytes(const Graph& graph, const Node& node) {
  int64_t bytes = 0;
  for (const Value input : node.inputs) bytes += graph.type(input).bytes();
  for (const Value output : node.outputs) bytes += graph.type(output).bytes();
  return bytes;
}

int64_t moved_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Node& node : graph.nodes()) bytes += moved_bytes(graph, node);
  return bytes;
}

int64_t parameter_count(const std::vector<Variable>& variables) {
  int64_t total = 0;
  for (const Variable& variable : variables) {
    if (variable.kind == Variable::Kind::parameter) total += variable.type.elements();
  }
  return total;
}

}  // namespace enginebench

#include "core/graph/cost.h"

#include "core/graph/op_traits.h"

namespace enginebench {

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
    return graph.type(node.inputs[0]).elements() * graph.shape(node.inputs[1])[1];
  }
  return 0;
}

int64_t multiply_accumulates(const Graph& graph) {
  int64_t total = 0;
  for (const Node& node : graph.nodes()) total += multiply_accumulates(graph, node);
  return total;
}

int64_t parameter_count(const std::vector<Variable>& variables) {
  int64_t total = 0;
  for (const Variable& variable : variables) {
    if (variable.kind == Variable::Kind::parameter) total += variable.type.elements();
  }
  return total;
}

}  // namespace enginebench

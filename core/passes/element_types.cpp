#include "core/passes/element_types.h"

#include <map>
#include <utility>

#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

bool may_be_narrow(const TensorType& type) {
  return is_float(type.dtype) && type.shape.size() >= 2;
}

DType type_for_input(const Graph& graph, const Node& node, size_t index, DType narrow) {
  const TensorType& type = graph.type(node.inputs[index]);
  const bool takes_any_type =
      changes_variables(node.op) || is_one_of<op::L2Penalty, op::SumTo>(node.op) ||
      (is_one_of<op::Elementwise>(node.op) && type.shape != graph.shape(node.outputs[0]));
  if (!may_be_narrow(type) || takes_any_type) return type.dtype;
  const bool is_target = index == 1 && is_one_of<op::Loss, op::LossGrad>(node.op);
  const bool is_log_sum = index == 2 && is_one_of<op::AttentionGrad>(node.op);
  return is_target || is_log_sum ? DType::f32 : narrow;
}

}  // namespace

DType activation_type(Precision precision) {
  return precision == Precision::fp16   ? DType::f16
         : precision == Precision::bf16 ? DType::bf16
                                        : DType::f32;
}

Precision precision_of(DType dtype) {
  return dtype == DType::f16    ? Precision::fp16
         : dtype == DType::bf16 ? Precision::bf16
                                : Precision::fp32;
}

Graph with_element_types(Graph graph, Precision precision) {
  if (!is_16_bit(precision)) return graph;
  const DType narrow = activation_type(precision);
  std::map<Value, Value> casts;
  for (Node& node : std::exchange(graph.nodes(), {})) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Value& input = node.inputs[i];
      const DType wanted = type_for_input(graph, node, i, narrow);
      if (wanted == graph.type(input).dtype) continue;
      const auto [cast, is_new] = casts.try_emplace(input);
      if (is_new) {
        cast->second = graph.add_value({graph.shape(input), wanted, graph.type(input).role});
        graph.nodes().push_back({node.name, op::Cast{}, {input}, {cast->second}});
      }
      input = cast->second;
    }
    for (const Value output : node.outputs) {
      const bool is_log_sum = is_one_of<op::Attention>(node.op) && output == node.outputs[1];
      if (may_be_narrow(graph.type(output)) && !is_log_sum &&
          !is_one_of<op::Softmax, op::SumTo>(node.op))
        graph.set_dtype(output, narrow);
    }
    graph.nodes().push_back(std::move(node));
  }
  return graph;
}

}  // namespace enginebench

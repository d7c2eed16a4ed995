#include "core/passes/element_types.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

bool may_be_narrow(const TensorType& type) {
  return is_float(type.dtype) && type.shape.size() >= 2;
}

// Those that masks and positions are made with. Every backend runs them in any type.
bool is_plain_arithmetic(const Op& op) {
  return is_one_of<op::Constant, op::ToFloat, op::Elementwise, op::Gather, op::Reshape,
                   op::Transpose, op::Slice, op::Pad, op::Concat, op::AveragePool, op::MatMul>(op);
}

bool keeps_places(const Op& op) { return is_one_of<op::Elementwise, op::Reshape>(op); }

// By Value: whether it reaches an operation of that kind, through no others than `passes`.
template <typename Kind>
std::vector<bool> values_feeding(const Graph& graph, bool (*passes)(const Op&)) {
  std::vector<bool> feeds(graph.value_count());
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!is_one_of<Kind>(node->op) && !(passes(node->op) && feeds[node->outputs[0]])) continue;
    for (const Value input : node->inputs) feeds[input] = true;
  }
  return feeds;
}

// What 16 bits would spoil, such as a position past 256 or a mask's -3.4e38.
class WideValues {
 public:
  explicit WideValues(const Graph& graph)
      : exact_(graph.value_count()), wide_(graph.value_count()) {
    for (const Variable& variable : graph.variables()) {
      wide_[variable.value] = exact_[variable.value] =
          variable.kind == Variable::Kind::constant && variable.type.role == Role::data;
    }
    const auto feeds_integers = values_feeding<op::ToInteger>(
        graph, [](const Op& op) { return is_plain_arithmetic(op) && !is_product(op); });
    const auto feeds_softmax = values_feeding<op::Softmax>(graph, keeps_places);
    const auto is_exact = [&](Value value) {
      return exact_[value] || graph.type(value).dtype == DType::i32;
    };
    const auto is_mask = [&](Value value) {
      return wide_[value] && may_be_narrow(graph.type(value));
    };
    for (const Node& node : graph.nodes()) {
      if (!is_plain_arithmetic(node.op)) continue;
      const Value y = node.outputs[0];
      exact_[y] = std::ranges::all_of(node.inputs, is_exact);
      // A row of scores that is all masked would overflow, and its softmax would be NaN.
      const bool masks_scores =
          keeps_places(node.op) && feeds_softmax[y] && std::ranges::any_of(node.inputs, is_mask);
      wide_[y] = exact_[y] || masks_scores || (feeds_integers[y] && !is_product(node.op));
    }
  }

  bool has(Value value) const { return wide_[value]; }

 private:
  std::vector<bool> exact_;  // by Value: made of integers and constants alone
  std::vector<bool> wide_;
};

DType type_for_input(const Graph& graph, const Node& node, size_t index, DType narrow,
                     const WideValues& wide) {
  const TensorType& type = graph.type(node.inputs[index]);
  if (!may_be_narrow(type) || changes_variables(node.op) ||
      is_one_of<op::L2Penalty, op::SumTo>(node.op))
    return type.dtype;
  const Value output = node.outputs[0];
  if (is_one_of<op::Elementwise>(node.op) &&
      (wide.has(output) || type.shape != graph.shape(output)))
    return type.dtype;
  if (is_one_of<op::Elementwise, op::Softmax>(node.op) && wide.has(node.inputs[index]))
    return type.dtype;
  const bool is_target = index == 1 && is_one_of<op::Loss, op::LossGrad>(node.op);
  const bool is_log_sum = index == 2 && is_one_of<op::AttentionGrad>(node.op);
  const bool is_copied_to_fp32 =
      is_one_of<op::Reshape, op::ToInteger>(node.op) && !may_be_narrow(graph.type(output));
  return wide.has(output) || is_target || is_log_sum || is_copied_to_fp32 ? DType::f32 : narrow;
}

bool stays_fp32(const Graph& graph, const Node& node, Value output) {
  if (is_one_of<op::Reshape>(node.op)) return graph.type(node.inputs[0]).dtype == DType::f32;
  const bool is_log_sum = is_one_of<op::Attention>(node.op) && output == node.outputs[1];
  return is_log_sum || is_one_of<op::Softmax, op::SumTo>(node.op);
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
  const WideValues wide(graph);
  std::map<Value, Value> casts;
  for (Node& node : std::exchange(graph.nodes(), {})) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Value& input = node.inputs[i];
      const DType wanted = type_for_input(graph, node, i, narrow, wide);
      if (wanted == graph.type(input).dtype) continue;
      const auto [cast, is_new] = casts.try_emplace(input);
      if (is_new) {
        cast->second = graph.add_value({graph.shape(input), wanted, graph.type(input).role});
        graph.nodes().push_back({node.name, op::Cast{}, {input}, {cast->second}});
      }
      input = cast->second;
    }
    for (const Value output : node.outputs) {
      if (may_be_narrow(graph.type(output)) && !wide.has(output) &&
          !stays_fp32(graph, node, output))
        graph.set_dtype(output, narrow);
    }
    graph.nodes().push_back(std::move(node));
  }
  return graph;
}

}  // namespace enginebench

#include "backends/reference/rounding.h"

#include "core/graph/op_traits.h"

namespace enginebench::reference {
namespace {

// Scalars and what there is one of for each channel stay fp32.
bool is_narrow(Precision precision, const TensorType& type) {
  return is_16_bit(precision) && type.dtype == DType::f32 && type.shape.size() >= 2;
}

}  // namespace

bool rounds_input(Precision precision, const Graph& graph, const Node& node, size_t input) {
  if (precision == Precision::tf32) {
    return is_one_of<op::Dense, op::DenseGradInput, op::DenseGradWeights, op::Conv,
                     op::ConvGradInput, op::ConvGradWeights>(node.op);
  }
  const bool reads_masters = is_one_of<op::Update, op::L2Penalty, op::Accumulate, op::Exchange,
                                       op::AwaitExchanges, op::AdjustLossScale>(node.op);
  const bool is_target = input == 1 && is_one_of<op::Loss, op::LossGrad>(node.op);
  return is_narrow(precision, graph.type(node.inputs[input])) && !reads_masters && !is_target;
}

bool rounds_output(Precision precision, const Graph& graph, const Node& node, size_t output) {
  return is_narrow(precision, graph.type(node.outputs[output])) && !is_one_of<op::Softmax>(node.op);
}

}  // namespace enginebench::reference

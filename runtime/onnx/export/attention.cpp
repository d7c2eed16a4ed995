#include <fmt/format.h>

#include <cmath>

#include "runtime/onnx/export/operations.h"

namespace enginebench::onnx::exporting {
namespace {

// Queries, keys and values.
std::vector<std::string> operands_of(GraphWriter& out, const Node& node, bool is_packed) {
  const std::vector<Value>& in = node.inputs;
  if (!is_packed) return {out.plain(in[0]), out.plain(in[1]), out.plain(in[2])};
  const int64_t width = out.graph().shape(node.outputs[0])[2];
  const std::string first = out.node(
      "Split", {out.plain(in[0]), out.integers({width, width, width})}, {{"axis", int64_t{2}}});
  return out.proto().nodes.back().outputs = {first, out.unique_name(first), out.unique_name(first)};
}

std::string lower_triangle(GraphWriter& out, int64_t side) {
  const std::string ones = out.node("ConstantOfShape", {out.integers({side, side})},
                                    {{"value", TensorProto::of_floats("", {1}, {1})}});
  return out.cast(out.node("Trilu", {ones}, {{"upper", int64_t{0}}}), DataType::boolean);
}

// 0 where a query sees a key, and minus infinity elsewhere. The layers share it.
std::string score_offsets(GraphWriter& out, const Node& node, const op::Attention& op,
                          int64_t keys) {
  const std::string mask = op.masked ? out.plain(node.inputs.back()) : "";
  return out.once(fmt::format("offsets {} {} {}", op.causal, keys, mask), [&] {
    std::string visible = op.causal ? lower_triangle(out, keys) : "";
    if (op.masked) {
      const std::string kept = out.reshape(out.cast(mask, DataType::boolean), {-1, 1, 1, keys});
      visible = op.causal ? out.node("And", {visible, kept}) : kept;
    }
    return out.node("Where", {visible, out.scalar(0), out.scalar(-INFINITY)});
  });
}

}  // namespace

// In the pieces that PyTorch writes, as opset 17 has no operation for it.
void write(GraphWriter& out, const Node& node, const op::Attention& op) {
  const Shape& shape = out.graph().shape(node.outputs[0]);
  const int64_t keys = out.graph().shape(node.inputs[op.operand_count() - 1])[1];
  const std::vector<std::string> operands = operands_of(out, node, op.packed);
  const auto transposed = [&](const std::string& x, const Integers& order) {
    return out.node("Transpose", {x}, {{"perm", order}});
  };
  const auto by_heads = [&](size_t operand, int64_t tokens, const Integers& order) {
    return transposed(out.reshape(operands[operand], {-1, tokens, op.heads, shape[2] / op.heads}),
                      order);
  };

  std::string x =
      out.node("MatMul", {by_heads(0, shape[1], {0, 2, 1, 3}), by_heads(1, keys, {0, 2, 3, 1})});
  x = out.node("Mul", {x, out.scalar(op.scale)});
  if (op.causal || op.masked) x = out.node("Add", {x, score_offsets(out, node, op, keys)});
  x = out.node("Softmax", {x}, {{"axis", int64_t{-1}}});
  // A query that sees no key gives zeros.
  if (op.masked) x = out.node("Where", {out.node("IsNaN", {x}), out.scalar(0), x});
  if (op.dropout.rate > 0) x = out.node("Dropout", {x, out.scalar(op.dropout.rate)});
  x = transposed(out.node("MatMul", {x, by_heads(2, keys, {0, 2, 1, 3})}), {0, 2, 1, 3});
  out.define(node.outputs[0], {out.reshape(x, {-1, shape[1], shape[2]}), same_order(3)});
}

}  // namespace enginebench::onnx::exporting

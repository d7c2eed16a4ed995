#include "runtime/onnx/export/operations.h"

namespace enginebench::onnx::exporting {
namespace {

Attributes attributes_of(const Window& window) {
  const auto& [height, width] = window;
  return {
      {"kernel_shape", Integers{height.size, width.size}},
      {"strides", Integers{height.stride, width.stride}},
      {"pads", Integers{height.pad_before, width.pad_before, height.pad_after, width.pad_after}}};
}

Attributes attributes_of(const Window& window, int64_t groups) {
  Attributes attributes = attributes_of(window);
  attributes["dilations"] = Integers{window.height.dilation, window.width.dilation};
  attributes["group"] = groups;
  return attributes;
}

std::string image_of(GraphWriter& out, const Node& node) {
  return out.as(node.inputs[0], channels_first(4));
}

// For the operations whose third input is a bias.
void write_product(GraphWriter& out, const Node& node, const char* op_type,
                   std::vector<std::string> inputs, Attributes attributes) {
  const Node* sum = out.bias_after(node);
  if (sum != nullptr) inputs.push_back(out.plain(sum->inputs[1]));
  const Value y = (sum != nullptr ? *sum : node).outputs[0];
  out.define(y, {out.node(op_type, std::move(inputs), std::move(attributes)),
                 channels_first(out.graph().shape(y).size())});
}

}  // namespace

void write(GraphWriter& out, const Node& node, const op::Dense& op) {
  const Value x = node.inputs[0];
  const size_t rank = out.graph().shape(x).size();
  if (op.keeps_axes && rank > 2) {
    out.define(node.outputs[0], {out.node("MatMul", {out.plain(x), out.as(node.inputs[1], {1, 0})}),
                                 same_order(rank)});
    return;
  }
  const std::string rows = rank > 2 ? out.node("Flatten", {out.in_sequence(x)}) : out.plain(x);
  const Form weights = out.form_of(node.inputs[1]);
  write_product(out, node, "Gemm", {rows, weights.name}, {{"transB", weights.order[1]}});
}

void write(GraphWriter& out, const Node& node, const op::Conv& op) {
  write_product(out, node, "Conv", {image_of(out, node), out.plain(node.inputs[1])},
                attributes_of(op.window, op.groups));
}

void write(GraphWriter& out, const Node& node, const op::ConvGradInput& op) {
  // What the convolution's last stride leaves over.
  const auto rest = [](const WindowAxis& axis, int64_t extent) {
    return (extent + axis.pad_before + axis.pad_after - axis.span()) % axis.stride;
  };
  Attributes attributes = attributes_of(op.window, op.groups);
  attributes["output_padding"] =
      Integers{rest(op.window.height, op.input_shape[1]), rest(op.window.width, op.input_shape[2])};
  write_product(out, node, "ConvTranspose", {image_of(out, node), out.plain(node.inputs[1])},
                std::move(attributes));
}

void write(GraphWriter& out, const Node& node, const op::MatMul& op) {
  const size_t rank = out.graph().shape(node.outputs[0]).size();
  const auto operand = [&](Value value, bool is_transposed) {
    Order order = same_order(rank);
    if (is_transposed) std::swap(order[rank - 2], order[rank - 1]);
    return out.as(value, order);
  };
  out.define(node.outputs[0], {out.node("MatMul", {operand(node.inputs[0], op.transposes_a),
                                                   operand(node.inputs[1], op.transposes_b)}),
                               same_order(rank)});
}

void write(GraphWriter& out, const Node& node, const op::Embedding& /*op*/) {
  out.define(node.outputs[0],
             {out.node("Gather", {out.plain(node.inputs[1]), out.plain(node.inputs[0])}),
              same_order(out.graph().shape(node.outputs[0]).size())});
}

void write(GraphWriter& out, const Node& node, const op::BatchNorm& op) {
  const std::vector<Value>& in = node.inputs;
  const Shape& shape = out.graph().shape(in[0]);
  const Order order = channels_first(shape.size());
  const std::string gamma = op.gamma
                                ? out.plain(in[4])
                                : out.constant(TensorProto::of_floats(
                                      "", {shape.back()}, std::vector<float>(shape.back(), 1)));
  out.define(
      node.outputs[0],
      {out.node("BatchNormalization",
                {out.as(in[0], order), gamma, out.plain(in[3]), out.plain(in[1]), out.plain(in[2])},
                {{"epsilon", op.epsilon}, {"momentum", op.decay}}),
       order});
}

void write(GraphWriter& out, const Node& node, const op::LayerNorm& op) {
  const std::vector<Value>& in = node.inputs;
  out.define(node.outputs[0],
             {out.node("LayerNormalization", {out.plain(in[0]), out.plain(in[2]), out.plain(in[1])},
                       {{"axis", int64_t{-1}}, {"epsilon", op.epsilon}}),
              same_order(out.graph().shape(in[0]).size())});
}

void write(GraphWriter& out, const Node& node, const op::MaxPool& op) {
  out.define(node.outputs[0], {out.node("MaxPool", {image_of(out, node)}, attributes_of(op.window)),
                               channels_first(4)});
}

void write(GraphWriter& out, const Node& node, const op::AveragePool& op) {
  const Shape& shape = out.graph().shape(node.inputs[0]);
  const std::string x = image_of(out, node);
  out.define(node.outputs[0], {op.window.covers(shape[1], shape[2])
                                   ? out.node("GlobalAveragePool", {x})
                                   : out.node("AveragePool", {x}, attributes_of(op.window)),
                               channels_first(4)});
}

// Without a training_mode, it does nothing in a runtime. ONNX has no stochastic depth.
void write(GraphWriter& out, const Node& node, const op::Dropout& op) {
  Form form = out.form_of(node.inputs[0]);
  if (!op.whole_examples) form.name = out.node("Dropout", {form.name, out.scalar(op.rate)});
  out.define(node.outputs[0], std::move(form));
}

void write(GraphWriter& out, const Node& node, const op::Softmax& /*op*/) {
  const Form x = out.form_of(node.inputs[0]);
  const int64_t axis = place_of(std::ssize(x.order) - 1, x.order);
  out.define(node.outputs[0], {out.node("Softmax", {x.name}, {{"axis", axis}}), x.order});
}

}  // namespace enginebench::onnx::exporting

#include "tests/support/onnx.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/random.h"

namespace enginebench::test {

using onnx::TensorProto;

OnnxBuilder::OnnxBuilder(int64_t opset) : document_{.graph = {}, .opset = opset} {}

std::string OnnxBuilder::input(const std::string& name, const Shape& shape, onnx::DataType type) {
  std::vector<onnx::Dimension> axes;
  for (const int64_t size : shape) {
    const std::string free_name = axes.empty() ? "batch" : fmt::format("{}_{}", name, axes.size());
    axes.push_back(size == kFree ? onnx::Dimension{.name = free_name} : onnx::Dimension{size});
  }
  document_.graph.inputs.push_back({name, type, axes});
  return name;
}

std::string OnnxBuilder::weights(const std::string& name, const Shape& shape, float low,
                                 float high) {
  const uint64_t key = derive_key_from_name(0, name);
  std::vector<float> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = low + (high - low) * static_cast<float>(random_unit(key, i));
  }
  return initializer(TensorProto::of_floats(name, shape, std::move(values)));
}

std::string OnnxBuilder::initializer(TensorProto tensor) {
  return document_.graph.initializers.emplace_back(std::move(tensor)).name;
}

std::string OnnxBuilder::constant(TensorProto tensor) {
  return node("Constant", {}, {{"value", std::move(tensor)}});
}

std::string OnnxBuilder::floats(const Shape& shape, std::vector<float> values) {
  return constant(TensorProto::of_floats("", shape, std::move(values)));
}

std::string OnnxBuilder::integers(const Integers& values) {
  return constant(TensorProto::of_integers("", {std::ssize(values)}, values));
}

std::string OnnxBuilder::integer(int64_t value) {
  return constant(TensorProto::of_integers("", {}, {value}));
}

std::string OnnxBuilder::node(const std::string& op_type, std::vector<std::string> inputs,
                              Attributes attributes) {
  return node_with_outputs(1, op_type, std::move(inputs), std::move(attributes))[0];
}

std::vector<std::string> OnnxBuilder::node_with_outputs(int count, const std::string& op_type,
                                                        std::vector<std::string> inputs,
                                                        Attributes attributes) {
  const std::string name = fmt::format("{}_{}", op_type, document_.graph.nodes.size());
  std::vector<std::string> outputs(count);
  for (int i = 0; i < count; ++i) outputs[i] = fmt::format("{}:{}", name, i);
  document_.graph.nodes.push_back(
      {op_type, std::move(inputs), outputs, std::move(attributes), name});
  return outputs;
}

OnnxBuilder& OnnxBuilder::output(const std::string& value, const std::string& name,
                                 onnx::DataType type) {
  const std::string& final_name = name.empty() ? value : name;
  for (onnx::NodeProto& node : document_.graph.nodes) {
    std::ranges::replace(node.inputs, value, final_name);
    std::ranges::replace(node.outputs, value, final_name);
  }
  document_.graph.outputs.push_back({final_name, type});
  return *this;
}

std::string OnnxBuilder::save(const std::string& path) const {
  onnx::write_document(document_, path);
  return path;
}

}  // namespace enginebench::test

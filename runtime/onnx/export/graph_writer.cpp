#include "runtime/onnx/export/graph_writer.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/graph/op_traits.h"

namespace enginebench::onnx::exporting {

Order same_order(size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order channels_first(size_t rank) {
  Order order = same_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

int64_t place_of(int64_t axis, const Order& order) {
  return std::ranges::find(order, axis) - order.begin();
}

Shape in_order(const Shape& shape, const Order& order) {
  Shape ordered;
  for (const int64_t axis : order) ordered.push_back(shape[axis]);
  return ordered;
}

GraphWriter::GraphWriter(const Graph& graph)
    : graph_(graph), forms_(graph.value_count()), readers_(graph.value_count()) {
  for (const Node& each : graph.nodes()) {
    for (const Value input : each.inputs) readers_[input].push_back(&each);
  }
  for (const Value output : graph.outputs()) readers_[output].push_back(nullptr);
}

std::string GraphWriter::unique_name(const std::string& wanted) {
  std::string name = wanted;
  while (!names_.emplace(name, 0).second) name = fmt::format("{}_{}", wanted, ++names_[wanted]);
  return name;
}

std::string GraphWriter::node(const std::string& op_type, std::vector<std::string> inputs,
                              Attributes attributes) {
  std::string name = unique_name(layer_ + "/" + op_type);
  proto_.nodes.push_back({op_type, std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string GraphWriter::once(const std::string& key, const std::function<std::string()>& make) {
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  return made_.emplace(key, make()).first->second;
}

std::string GraphWriter::constant(TensorProto tensor) {
  return once(name_of(tensor.type) + to_string(tensor.shape) + tensor.bytes(), [&] {
    return node("Constant", {}, {{"value", std::move(tensor)}});
  });
}

std::string GraphWriter::scalar(float value) {
  return constant(TensorProto::of_floats("", {}, {value}));
}

std::string GraphWriter::integers(const Integers& values) {
  return constant(TensorProto::of_integers("", {std::ssize(values)}, values));
}

std::string GraphWriter::cast(const std::string& x, DataType type) {
  return node("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

std::string GraphWriter::reshape(const std::string& x, const Shape& shape) {
  return node("Reshape", {x, integers(shape)});
}

Form GraphWriter::form_of(Value value) const {
  if (!is_defined(value)) {
    throw bad_input(
        "{} reads what another layer keeps for its gradient, which ONNX cannot express; export a "
        "checkpoint that train has saved",
        layer_);
  }
  return forms_[value].front();
}

std::string GraphWriter::as(Value value, const Order& order) {
  const Form first = form_of(value);
  const auto found = std::ranges::find(forms_[value], order, &Form::order);
  if (found != forms_[value].end()) return found->name;
  Integers permutation;
  for (const int64_t axis : order) permutation.push_back(place_of(axis, first.order));
  define(value, {node("Transpose", {first.name}, {{"perm", permutation}}), order});
  return forms_[value].back().name;
}

std::string GraphWriter::in_sequence(Value value) {
  Form form = form_of(value);
  // The first axis has size 1 only while the batch does.
  std::erase_if(form.order,
                [&](int64_t axis) { return axis > 0 && graph_.shape(value)[axis] == 1; });
  return std::ranges::is_sorted(form.order) && (form.order.empty() || form_of(value).order[0] == 0)
             ? form.name
             : plain(value);
}

const Node* GraphWriter::bias_after(const Node& product) const {
  const Value y = product.outputs[0];
  const Node* sum = readers_[y].size() == 1 ? readers_[y][0] : nullptr;
  const bool adds_bias = sum != nullptr && computes(sum->op, "add") &&
                         graph_.variable(sum->inputs[1]) != nullptr &&
                         graph_.shape(sum->inputs[1]) == Shape{graph_.shape(y).back()};
  return adds_bias ? sum : nullptr;
}

}  // namespace enginebench::onnx::exporting

#include "models/model.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/graph/layers.h"
#include "core/graph/op_traits.h"

namespace enginebench {
namespace {

// LAYER.weight and the like, by what follows the layer's name.
std::vector<std::pair<std::string, Variable*>> variables_of(Model& model,
                                                            const std::string& layer) {
  std::vector<std::pair<std::string, Variable*>> found;
  for (Variable& variable : model.graph.variables()) {
    if (belongs_to(variable, layer))
      found.emplace_back(variable.name.substr(layer.size()), &variable);
  }
  if (found.empty())
    throw bad_input(
        "{} has no layer called {} with weights of its own; check the name, or name the layer "
        "whose weights it shares",
        model.name, layer);
  return found;
}

bool has_trained_input(const Graph& graph, const Node& node) {
  return std::any_of(node.inputs.begin() + 1, node.inputs.end(), [&](Value input) {
    const Variable* variable = graph.variable(input);
    return variable != nullptr && variable->is_trained();
  });
}

}  // namespace

bool belongs_to(const Variable& variable, const std::string& layer) {
  return variable.name == layer || variable.name.substr(0, variable.name.rfind('.')) == layer;
}

Value Model::add_input(std::string input_name, Shape example, DType dtype) {
  example.insert(example.begin(), 1);
  input_names.push_back(std::move(input_name));
  return graph.add_input({std::move(example), dtype});
}

void Model::add_output(std::string output_name, Value value) {
  graph.add_output(value);
  output_names.push_back(std::move(output_name));
}

Shape Model::input_shape(size_t input) const {
  const Shape& shape = graph.shape(graph.inputs().at(input));
  return {shape.begin() + 1, shape.end()};
}

Shape Model::given_input_shape(size_t input) const {
  Shape shape = input_shape(input);
  if (input == 0 && takes_channels_first) std::ranges::rotate(shape, shape.end() - 1);
  return shape;
}

Shape Model::output_shape(size_t output) const {
  const Shape& shape = graph.shape(graph.outputs().at(output));
  return {shape.begin() + 1, shape.end()};
}

int64_t Model::total_output_width() const {
  int64_t width = 0;
  for (size_t output = 0; output < output_names.size(); ++output) width += output_width(output);
  return width;
}

bool Model::takes_tokens() const {
  const TensorType& first = graph.type(graph.inputs().at(0));
  return takes_integers(0) && first.shape.size() == 2 &&
         std::ranges::all_of(graph.inputs(), [&](Value each) { return graph.type(each) == first; });
}

int64_t Model::id_limit(size_t input) const {
  int64_t limit = input_names.at(input) == kAttentionMask ? 2 : kNoLimit;
  std::vector<bool> holds_ids(graph.value_count());
  holds_ids[graph.inputs().at(input)] = true;
  for (const Node& node : graph.nodes()) {
    if (node.inputs.empty()) continue;
    if (is_one_of<op::Attention>(node.op) && holds_ids[node.inputs.back()]) limit = 2;
    if (!holds_ids[node.inputs[0]]) continue;
    if (is_one_of<op::Reshape>(node.op)) holds_ids[node.outputs[0]] = true;
    if (is_one_of<op::Embedding>(node.op)) limit = std::min(limit, graph.shape(node.inputs[1])[0]);
  }
  return limit;
}

void Model::freeze(const std::string& layer) {
  for (const auto& [suffix, variable] : variables_of(*this, layer)) variable->is_frozen = true;
}

void Model::share_variables(const std::string& layer, const std::string& owner) {
  const auto given_up = variables_of(*this, layer);
  const auto kept = variables_of(*this, owner);
  const auto match = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second->type == b.second->type;
  };
  if (layer == owner || !std::ranges::equal(given_up, kept, match))
    throw bad_input("{} cannot share the weights of {}; use two layers of one kind and size", layer,
                    owner);
  for (size_t i = 0; i < kept.size(); ++i) {
    const Value unused = std::exchange(given_up[i].second->value, -1);
    for (Node& node : graph.nodes())
      std::ranges::replace(node.inputs, unused, kept[i].second->value);
  }
  std::erase_if(graph.variables(), [](const Variable& variable) { return variable.value < 0; });
}

std::vector<Value> add_inputs(const Model& model, Graph& graph, int64_t batch) {
  std::vector<Value> inputs;
  for (const Value input : model.graph.inputs()) {
    TensorType type = model.graph.type(input);
    type.shape[0] = batch;
    inputs.push_back(graph.add_input(std::move(type)));
  }
  return inputs;
}

std::vector<Value> instantiate(const Model& model, Graph& graph, const std::vector<Value>& inputs,
                               bool training) {
  std::vector<Value> values(model.graph.value_count());
  const auto in_graph = [&](std::vector<Value> list) {
    for (Value& value : list) value = values[value];
    return list;
  };
  for (size_t i = 0; i < inputs.size(); ++i) values[model.graph.inputs().at(i)] = inputs[i];
  for (const Variable& variable : model.graph.variables())
    values[variable.value] = graph.add_variable(variable);
  for (const Node& node : model.graph.nodes()) {
    const auto* norm = std::get_if<op::BatchNorm>(&node.op);
    std::vector<Value> results = in_graph(node.inputs);
    if (norm != nullptr && training && has_trained_input(model.graph, node)) {
      results = {batch_norm_in_training(graph, node.name, *norm, results)};
    } else if (training || !is_one_of<op::Dropout>(node.op)) {
      Op op = node.op;
      if (auto* attention = std::get_if<op::Attention>(&op); attention != nullptr && !training)
        attention->dropout.rate = 0;
      if (auto* transposed = std::get_if<op::ConvGradInput>(&op))
        transposed->input_shape[0] = graph.shape(results[0])[0];
      results = graph.add_node(node.name, std::move(op), results);
    }
    for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
  }
  return in_graph(model.graph.outputs());
}

// Names become keys of a JSON header, beside those of the optimizer's state.
void require_name(const std::string& name, size_t most_bytes) {
  const bool is_plain =
      std::ranges::all_of(name, [](char each) { return each > ' ' && each <= '~'; });
  if (name.empty() || name.size() > most_bytes || !is_plain || name == "optimizer" ||
      name.starts_with("optimizer.") || name == "__metadata__")
    throw bad_input(
        "'{}' cannot be a name; use 1 to 256 ASCII characters without spaces, other than "
        "'optimizer'",
        name);
}

}  // namespace enginebench

#include "models/heads.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "core/graph/layers.h"
#include "models/endings.h"

namespace enginebench {
namespace {

// A graph without outputs that has only what `results` need, and they become its values. Shapes are
// inferred anew. Unlike `instantiate`, it keeps dropout and batch norm as a model has them.
Graph copy_for(const Graph& graph, std::vector<Value>& results) {
  const std::vector<bool> is_needed = values_behind(graph, results);
  Graph copy;
  std::vector<Value> values(graph.value_count());
  for (const Value input : graph.inputs()) values[input] = copy.add_input(graph.type(input));
  for (const Variable& variable : graph.variables()) {
    if (is_needed[variable.value]) values[variable.value] = copy.add_variable(variable);
  }
  for (Node node : graph.nodes()) {
    if (std::ranges::none_of(node.outputs, [&](Value output) { return is_needed[output]; }))
      continue;
    for (Value& input : node.inputs) input = values[input];
    const std::vector<Value> made = copy.add_node(node.name, node.op, node.inputs);
    for (size_t i = 0; i < made.size(); ++i) values[node.outputs[i]] = made[i];
  }
  for (Value& result : results) result = values[result];
  return copy;
}

void renew(Variable& variable, int64_t units) {
  std::optional<Shape>& saved = variable.saved_shape;
  if (saved && !variable.is_saved_transposed && !saved->empty() &&
      saved->front() == variable.type.shape[0]) {
    saved->front() = units;
  } else {
    saved.reset();
  }
  variable.type.shape[0] = units;
  variable.initializer.given = {};
  variable.is_frozen = false;
}

// The first output's shape without the batch and the classes.
Shape positions_in(const Model& model, int64_t classes, bool classes_first) {
  Shape shape = model.output_shape(0);
  if (shape.empty()) return shape;
  const auto axis = classes_first ? shape.begin() : shape.end() - 1;
  if (*axis == classes) shape.erase(axis);  // a single class may have no axis
  return shape;
}

void replace_last_layer(Model& model, const HeadChange& change) {
  const std::optional<LastLayer> found = find_last_layer(model);
  if (!found)
    throw bad_input(
        "{} does not end in a dense layer of its own, so its classes are fixed; use data with its "
        "classes",
        model.name);
  const LastLayer& layer = *found;
  Graph& graph = model.graph;
  const FinalActivation activation = final_activation(graph, graph.outputs()[0]);
  Shape shape = positions_in(model, graph.shape(layer.result).back(), change.classes_first);
  shape.push_back(change.units);

  Value weights = 0;
  for (Variable& variable : graph.variables()) {
    if (variable.name == layer.variables[0]) weights = variable.value;
    if (std::ranges::count(layer.variables, variable.name) > 0) renew(variable, change.units);
  }
  std::vector<Value> outputs{layer.result};
  std::vector<std::string> names{model.output_names[0]};
  for (size_t i = 1; i < graph.outputs().size(); ++i) {
    if (values_behind(graph, {graph.outputs()[i]})[weights]) continue;
    outputs.push_back(graph.outputs()[i]);
    names.push_back(model.output_names[i]);
  }
  graph = copy_for(graph, outputs);

  Value& y = outputs[0];
  y = reshaped(graph, names[0], y, shape);
  if (change.keeps_activation) y = add_activation(graph, names[0], activation, y);
  if (change.classes_first) y = move_classes_first(graph, names[0], y);
  for (const Value output : outputs) graph.add_output(output);
  model.output_names = std::move(names);
}

// x [n, ..., width] -> [n, width]. Tokens that are padding do not count.
Value mean_of_positions(Model& model, const std::string& name, Value x) {
  Graph& graph = model.graph;
  const int64_t width = graph.shape(x).back();
  const int64_t positions = graph.type(x).elements() / width;
  const auto found = std::ranges::find(model.input_names, kAttentionMask);
  const size_t input = found - model.input_names.begin();
  if (found == model.input_names.end() || model.input_shape(input) != Shape{positions}) {
    if (positions > 1)
      x = global_mean(
          graph, name,
          graph.shape(x).size() == 4 ? x : reshaped(graph, name, x, {positions, 1, width}));
    return reshaped(graph, name, x, {width});
  }
  Value mask = graph.inputs()[input];
  if (graph.type(mask).dtype == DType::i32) mask = graph.apply(name, op::ToFloat{}, {mask});
  mask = reshaped(graph, name, mask, {1, positions});
  const Value count = graph.apply(name, op::MatMul{.transposes_b = true}, {mask, mask});
  const Value shares = elementwise(graph, name, "divide", {mask, count});
  const Value mean =
      graph.apply(name, op::MatMul{}, {shares, reshaped(graph, name, x, {positions, width})});
  return reshaped(graph, name, mean, {width});
}

std::string unused_layer_name(const Graph& graph) {
  std::string name = "head";
  while (std::ranges::any_of(graph.variables(),
                             [&](const Variable& each) { return each.name.starts_with(name); }))
    name.insert(0, "new_");
  return name;
}

void add_last_layer(Model& model, const HeadChange& change) {
  Graph& graph = model.graph;
  const std::string name = unused_layer_name(graph);
  std::vector<Value> features{graph.outputs()[0]};
  if (is_over_classes(final_activation(graph, features[0])))
    features[0] = without_final_activation(graph, features[0]);
  if (change.classes_first) features[0] = move_classes_last(graph, name, features[0]);
  graph = copy_for(graph, features);

  Value y = features[0];
  if (graph.shape(y).size() == 1) y = reshaped(graph, name, y, {1});
  if (change.takes_mean) y = mean_of_positions(model, name, y);
  y = graph.shape(y).size() == 2 ? dense(graph, name, y, change.units, Activation::none)
                                 : linear(graph, name, y, change.units);
  model.output_names.clear();
  model.add_output("logits", change.classes_first ? move_classes_first(graph, name, y) : y);
}

}  // namespace

void change_head(Model& model, const HeadChange& change) {
  change.adds_layer ? add_last_layer(model, change) : replace_last_layer(model, change);
  if (model.is_imported) model.import_record.head_changes.push_back(change);
}

std::vector<bool> values_behind(const Graph& graph, const std::vector<Value>& results) {
  std::vector<bool> is_behind(graph.value_count());
  for (const Value result : results) is_behind[result] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::none_of(node.outputs, [&](Value output) { return is_behind[output]; }))
      continue;
    for (const Value input : node.inputs) is_behind[input] = true;
  }
  return is_behind;
}

}  // namespace enginebench

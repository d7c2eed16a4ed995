#include "models/fine_tuning.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/op_traits.h"

namespace enginebench {

std::vector<std::string> last_layer_of(const Model& model) {
  const Graph& graph = model.graph;
  if (graph.outputs().size() != 1) return {};
  // The node that makes a value from another and a variable that no other node reads.
  const auto maker_of = [&](Value value) -> const Node* {
    const auto node =
        std::ranges::find_if(graph.nodes(), [&](const Node& each) { return each.makes(value); });
    if (node == graph.nodes().end() || node->inputs.size() != 2 ||
        graph.variable(node->inputs[1]) == nullptr)
      return nullptr;
    const auto reads_it = [&](const Node& each) { return each.reads(node->inputs[1]); };
    return std::ranges::count_if(graph.nodes(), reads_it) == 1 ? &*node : nullptr;
  };
  std::vector<std::string> names;
  const Node* node = maker_of(graph.outputs()[0]);
  if (node != nullptr && computes(node->op, "add") && graph.shape(node->inputs[1]).size() == 1) {
    names.push_back(graph.variable(node->inputs[1])->name);
    node = maker_of(node->inputs[0]);
  }
  if (node == nullptr || !is_one_of<op::Dense>(node->op)) return {};
  names.insert(names.begin(), graph.variable(node->inputs[1])->name);
  return names;
}

void resize_last_layer(Model& model, int64_t units) {
  const std::vector<std::string> names = last_layer_of(model);
  if (names.empty())
    throw bad_input(
        "{} does not end in a dense layer of its own, so its classes are fixed; use data with its "
        "classes",
        model.name);
  for (Variable& variable : model.graph.variables()) {
    if (std::ranges::count(names, variable.name) == 0) continue;
    variable.type.shape[0] = units;
    variable.is_frozen = false;
  }
  // A copy infers the new shapes. It has to keep dropout, and the batch norms as a model has them.
  Graph resized;
  std::vector<Value> values(model.graph.value_count());
  for (const Value input : model.graph.inputs())
    values[input] = resized.add_input(model.graph.type(input));
  for (const Variable& variable : model.graph.variables())
    values[variable.value] = resized.add_variable(variable);
  for (Node node : model.graph.nodes()) {
    for (Value& input : node.inputs) input = values[input];
    const std::vector<Value> results = resized.add_node(node.name, node.op, node.inputs);
    for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
  }
  resized.add_output(values[model.graph.outputs()[0]]);
  model.graph = std::move(resized);
}

void use_fine_tuning_defaults(ModelSpec& spec) {
  Recipe& recipe = spec.recipe;
  // A batch norm after each product makes a network bear far higher rates.
  const bool has_batch_norm = std::ranges::any_of(
      spec.model.graph.nodes(), [](const Node& node) { return is_one_of<op::BatchNorm>(node.op); });
  recipe.fine_tunes = true;
  recipe.optimizer = {.kind = OptimizerKind::adamw, .adam_epsilon = 1e-8F, .weight_decay = 0.01F};
  const bool takes_tokens = spec.model.takes_tokens();
  const double rate = has_batch_norm ? 1e-3 : takes_tokens ? 5e-5 : 1e-4;
  // A head alone has far to go, and can spoil nothing that was learnt.
  const double rate_of_head = has_batch_norm ? 1e-2 : takes_tokens ? 1e-3 : 3e-3;
  const auto trained_weights = std::ranges::count_if(
      spec.model.graph.variables(),
      [](const Variable& each) { return each.is_trained() && each.type.role == Role::weights; });
  recipe.learning_rate = LearningRate::with_cosine(trained_weights <= 2 ? rate_of_head : rate);
  recipe.stopping.epochs = takes_tokens ? 3 : 5;
  recipe.augmentations.least_area = 0.7;
  recipe.batch_size = std::min<int64_t>(recipe.batch_size, 16);
}

}  // namespace enginebench

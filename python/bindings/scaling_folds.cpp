#include "python/bindings/scaling_folds.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/op_traits.h"
#include "models/endings.h"
#include "models/fine_tuning.h"

namespace enginebench::python {
namespace {

// The node that alone reads the value, if it alone reads a parameter too.
const Node* layer_reading(const Graph& graph, Value value) {
  const auto reads_it = [&](const Node& node) { return node.reads(value); };
  if (std::ranges::count_if(graph.nodes(), reads_it) != 1) return nullptr;
  return layer_making(graph, std::ranges::find_if(graph.nodes(), reads_it)->outputs[0]);
}

void fold_columns(const Model& model, const TableSchema& table, Weights& weights) {
  std::vector<Scaling> inputs;
  for (const TableColumn& column : table.columns)
    inputs.insert(inputs.end(), column.width(), column.scaling);
  if (std::ranges::count(inputs, Scaling{}) == std::ssize(inputs)) return;

  const Graph& graph = model.graph;
  const Node* dense = layer_reading(graph, graph.inputs()[0]);
  const Node* add = dense != nullptr && is_one_of<op::Dense>(dense->op)
                        ? layer_reading(graph, dense->outputs[0])
                        : nullptr;
  if (add == nullptr || !computes(add->op, "add") ||
      graph.shape(add->inputs[1]) != Shape{graph.shape(dense->outputs[0]).back()})
    throw bad_input(
        "{} was trained on a table's scaled columns, and does not begin with a dense layer with a "
        "bias that could do that scaling; scale them yourself, and fit on arrays",
        model.name);
  std::vector<float>& matrix = weights.at(graph.variable(dense->inputs[1])->name);
  std::vector<float>& bias = weights.at(graph.variable(add->inputs[1])->name);
  for (size_t unit = 0; unit < bias.size(); ++unit) {
    double shift = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      float& weight = matrix.at(unit * inputs.size() + i);
      weight = static_cast<float>(weight / inputs[i].deviation);
      shift += weight * inputs[i].mean;
    }
    bias[unit] = static_cast<float>(bias[unit] - shift);
  }
}

void fold_labels(const Model& model, const Scaling& scaling, Weights& weights) {
  if (scaling == Scaling{}) return;
  const std::vector<std::string> layer = last_layer_of(model);
  if (layer.size() != 2)
    throw bad_input(
        "{} was trained on scaled labels, and has no last layer with a bias that could undo that; "
        "add one, or export the model as ONNX",
        model.name);
  for (const std::string& name : layer) {
    for (float& value : weights.at(name))
      value = static_cast<float>(value * scaling.deviation + (name == layer[1] ? scaling.mean : 0));
  }
}

}  // namespace

void fold_scaling(const ModelSpec& spec, Weights& weights) {
  if (const auto& table = spec.recipe.preprocessing.table)
    fold_columns(spec.model, *table, weights);
  if (const auto& scaling = spec.recipe.objectives[0].scaling)
    fold_labels(spec.model, *scaling, weights);
}

}  // namespace enginebench::python

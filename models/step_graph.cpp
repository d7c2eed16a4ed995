#include "models/step_graph.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/layers.h"
#include "models/endings.h"
#include "models/heads.h"

namespace enginebench {
namespace {

// What a loss takes: [n, width], or [n, positions, classes].
Value rows_for_loss(Graph& graph, const ModelSpec& spec, size_t output, Value value) {
  const Objective& objective = spec.recipe.objectives[output];
  const std::string& name = spec.model.output_names[output];
  if (objective.is_binary() || (objective.classifies() && spec.model.is_imported))
    value = without_final_activation(graph, value);
  if (objective.classes_first) value = move_classes_last(graph, name, value);
  const auto [width, positions] = rows_of(spec, output);
  return reshaped(graph, name, value, positions > 0 ? Shape{positions, width} : Shape{width});
}

Value add_loss(Graph& graph, const ModelSpec& spec, const std::vector<Value>& scored, float share,
               float smoothing) {
  Value total = 0;
  for (size_t i = 0; i < scored.size(); ++i) {
    const Objective& objective = spec.recipe.objectives[i];
    const Shape shape = graph.shape(scored[i]);
    const Value target = graph.add_input(
        objective.classifies() ? TensorType{{shape.begin(), shape.end() - 1}, DType::i32}
                               : TensorType{shape});
    const op::Loss measure{objective.loss.kind, objective.loss.weight * share, smoothing};
    const Value loss = graph.apply(spec.model.output_names[i], measure, {scored[i], target});
    total = i == 0 ? loss : elementwise(graph, "loss", "add", {total, loss});
  }
  return total;
}

Value add_prediction(Graph& graph, const std::string& name, const Objective& objective,
                     Value rows) {
  if (objective.classifies()) return graph.apply(name, op::Softmax{}, {rows});
  return objective.is_binary() ? elementwise(graph, name, "sigmoid", {rows}) : rows;
}

// Such as the layers of an output without labels.
void freeze_unscored(Graph& graph, Value loss) {
  const std::vector<bool> is_scored = values_behind(graph, {loss});
  for (Variable& variable : graph.variables()) variable.is_frozen |= !is_scored[variable.value];
}

}  // namespace

StepGraph build_step(const ModelSpec& spec, const StepKind& kind, const Replication& replication) {
  const auto& [model, recipe] = spec;
  StepGraph step;
  Graph& graph = step.graph;
  const bool training = kind.mode == Mode::train;

  std::vector<Value> inputs = add_inputs(model, graph, kind.batch);
  if (kind.input_type == DType::u8) {
    const bool is_centred = recipe.preprocessing.centred_pixels.value_or(false);
    graph.set_dtype(inputs[0], DType::u8);
    inputs[0] =
        graph.apply("input", is_centred ? op::Convert{127.5F, -1} : op::Convert{}, {inputs[0]});
  }
  const std::vector<Value> outputs = instantiate(model, graph, inputs, training);

  std::vector<Value> scored;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Objective& objective = recipe.objectives[i];
    if (objective.is_scored) scored.push_back(rows_for_loss(graph, spec, i, outputs[i]));
    if (training && !kind.predictions_in_training) continue;
    step.prediction_outputs.push_back(graph.add_output(
        objective.is_scored ? add_prediction(graph, model.output_names[i], objective, scored.back())
                            : outputs[i]));
  }
  if (kind.mode == Mode::predict) return step;
  if (scored.empty()) throw bad_input("{} has no loss, so it can only predict", model.name);

  const int replicas = training && replication.exchanges() ? replication.size : 1;
  const int64_t whole = kind.whole_batch > 0 ? kind.whole_batch : kind.batch * replicas;
  // A loss over tokens divides by the labels of the whole batch, so it is a share already.
  const float share =
      labels_positions(spec) ? 1 : static_cast<float>(kind.batch) / static_cast<float>(whole);
  const Value loss =
      add_loss(graph, spec, scored, kind.counts ? share : 0, training ? recipe.label_smoothing : 0);
  if (model.is_imported && training) freeze_unscored(graph, loss);
  const Value total = training ? add_training_step(graph, loss, recipe.optimizer,
                                                   recipe.loss_scaling, kind.place, replication)
                               : loss;
  step.loss_output = graph.add_output(recipe.reports_weight_decay ? total : loss);
  return step;
}

bool can_be_sliced(const ModelSpec& spec) {
  return std::ranges::none_of(
      build_step(spec, {Mode::train, 1}).graph.nodes(),
      [](const Node& node) { return std::holds_alternative<op::Moments>(node.op); });
}

}  // namespace enginebench

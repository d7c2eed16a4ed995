#include "models/step_graph.h"

#include <algorithm>

#include "core/graph/layers.h"

namespace enginebench {
namespace {

Value add_loss(Graph& graph, const ModelSpec& spec, const std::vector<Value>& outputs, float share,
               float smoothing) {
  Value total = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Objective& objective = spec.recipe.objectives[i];
    const Shape shape = graph.shape(outputs[i]);
    const Value target = graph.add_input(
        objective.classifies() ? TensorType{{shape.begin(), shape.end() - 1}, DType::i32}
                               : TensorType{shape});
    const op::Loss measure{objective.loss.kind, objective.loss.weight * share, smoothing};
    const Value loss = graph.apply(spec.model.output_names[i], measure, {outputs[i], target});
    total = i == 0 ? loss : elementwise(graph, "loss", "add", {total, loss});
  }
  return total;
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

  for (size_t i = 0; i < outputs.size() && (!training || kind.predictions_in_training); ++i) {
    step.prediction_outputs.push_back(
        graph.add_output(recipe.objectives[i].classifies()
                             ? graph.apply(model.output_names[i], op::Softmax{}, {outputs[i]})
                             : outputs[i]));
  }
  if (kind.mode == Mode::predict) return step;

  const int replicas = training && replication.exchanges() ? replication.size : 1;
  const int64_t whole = kind.whole_batch > 0 ? kind.whole_batch : kind.batch * replicas;
  // A loss over tokens divides by the labels of the whole batch, so it is a share already.
  const float share =
      model.labels_tokens() ? 1 : static_cast<float>(kind.batch) / static_cast<float>(whole);
  const Value loss = add_loss(graph, spec, outputs, kind.counts ? share : 0,
                              training ? recipe.label_smoothing : 0);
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

#include "models/step_graph.h"

#include <algorithm>

#include "core/graph/layers.h"

namespace enginebench {
namespace {

Value add_loss(Graph& graph, const ModelSpec& spec, const std::vector<Value>& outputs,
               float share) {
  Value total = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Objective& objective = spec.recipe.objectives[i];
    const Shape shape = graph.shape(outputs[i]);
    const Value target = graph.add_input(objective.classifies() ? TensorType{{shape[0]}, DType::i32}
                                                                : TensorType{shape});
    const op::Loss measure{objective.loss.kind, objective.loss.weight * share};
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

  Shape shape = model.input_shape();
  shape.insert(shape.begin(), kind.batch);
  Value x = graph.add_input({shape, kind.input_type});
  const op::Convert scaling =
      recipe.preprocessing.centred_pixels.value_or(false) ? op::Convert{127.5F, -1} : op::Convert{};
  if (kind.input_type == DType::u8) x = graph.apply("input", scaling, {x});
  const std::vector<Value> outputs = instantiate(model, graph, {x}, training);

  for (size_t i = 0; i < outputs.size() && (!training || kind.predictions_in_training); ++i) {
    step.prediction_outputs.push_back(
        graph.add_output(recipe.objectives[i].classifies()
                             ? graph.apply(model.output_names[i], op::Softmax{}, {outputs[i]})
                             : outputs[i]));
  }
  if (kind.mode == Mode::predict) return step;

  const int replicas = training && replication.exchanges() ? replication.size : 1;
  const int64_t whole = kind.whole_batch > 0 ? kind.whole_batch : kind.batch * replicas;
  const float share = kind.counts ? static_cast<float>(kind.batch) / static_cast<float>(whole) : 0;
  const Value loss = add_loss(graph, spec, outputs, share);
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

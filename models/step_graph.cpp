#include "models/step_graph.h"

#include <algorithm>

namespace enginebench {
namespace {

Value add_loss(Graph& graph, const std::vector<Head>& heads, const std::vector<Value>& outputs,
               float share) {
  Value total = 0;
  for (size_t i = 0; i < heads.size(); ++i) {
    const Shape shape = graph.shape(outputs[i]);
    const Value target = graph.add_input(heads[i].classifies() ? TensorType{{shape[0]}, DType::i32}
                                                               : TensorType{shape});
    const op::Loss measure{heads[i].loss.kind, heads[i].loss.weight * share};
    const Value loss = graph.apply(heads[i].name, measure, {outputs[i], target});
    total = i == 0 ? loss : graph.apply("loss", op::Add{}, {total, loss});
  }
  return total;
}

}  // namespace

StepGraph build_step(const Model& model, const StepKind& kind) {
  StepGraph step;
  Graph& graph = step.graph;
  const bool training = kind.mode == Mode::train;

  Shape shape = model.input_shape;
  shape.insert(shape.begin(), kind.batch);
  Value x = graph.add_input({shape, kind.input_type});
  const op::Convert scaling =
      model.options.centred_pixels.value_or(false) ? op::Convert{127.5F, -1} : op::Convert{};
  if (kind.input_type == DType::u8) x = graph.apply("input", scaling, {x});
  const std::vector<Value> outputs = model.layers(graph, x, training);

  for (size_t i = 0; i < outputs.size() && (!training || kind.predictions_in_training); ++i) {
    const Head& head = model.heads[i];
    step.prediction_outputs.push_back(graph.add_output(
        head.classifies() ? graph.apply(head.name, op::Softmax{}, {outputs[i]}) : outputs[i]));
  }
  if (kind.mode != Mode::predict) {
    const int replicas = training && model.replication.exchanges() ? model.replication.size : 1;
    const int64_t whole = kind.whole_batch > 0 ? kind.whole_batch : kind.batch * replicas;
    const float share =
        kind.counts ? static_cast<float>(kind.batch) / static_cast<float>(whole) : 0;
    const Value loss = add_loss(graph, model.heads, outputs, share);
    const Value total = training
                            ? add_training_step(graph, loss, model.optimizer, model.loss_scaling,
                                                kind.place, model.replication)
                            : loss;
    step.loss_output = graph.add_output(model.reports_weight_decay ? total : loss);
  }
  return step;
}

bool can_be_sliced(const Model& model) {
  return std::ranges::none_of(
      build_step(model, {Mode::train, 1}).graph.nodes(),
      [](const Node& node) { return std::holds_alternative<op::Moments>(node.op); });
}

}  // namespace enginebench

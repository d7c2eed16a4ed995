#include "models/step_graph.h"

#include "core/training.h"

namespace enginebench {
namespace {

Value add_loss(Graph& graph, const std::vector<Head>& heads, const std::vector<Value>& outputs) {
  Value total = 0;
  for (size_t i = 0; i < heads.size(); ++i) {
    const Shape shape = graph.shape(outputs[i]);
    const Value target = graph.add_input(heads[i].classifies() ? TensorType{{shape[0]}, DType::i32}
                                                               : TensorType{shape});
    const Value loss = graph.apply(heads[i].name, heads[i].loss, {outputs[i], target});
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
  if (kind.input_type == DType::u8) x = graph.apply("input", op::Convert{}, {x});
  const std::vector<Value> outputs = model.layers(graph, x, training);

  for (size_t i = 0; i < outputs.size() && (!training || kind.predictions_in_training); ++i) {
    const Head& head = model.heads[i];
    step.prediction_outputs.push_back(graph.add_output(
        head.classifies() ? graph.apply(head.name, op::Softmax{}, {outputs[i]}) : outputs[i]));
  }
  if (kind.mode != Mode::predict) {
    const Value loss = add_loss(graph, model.heads, outputs);
    const Value total =
        training ? add_training_step(graph, loss, model.optimizer, model.loss_scaling) : loss;
    step.loss_output = graph.add_output(model.reports_weight_decay ? total : loss);
  }
  return step;
}

}  // namespace enginebench

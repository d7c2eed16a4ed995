#include "models/zoo/mlp.h"

#include "core/graph/layers.h"

namespace enginebench {
namespace {

// The last of the layers is the output.
ModelSpec dense_chain(int64_t inputs, const std::vector<int64_t>& layers, op::LossKind loss,
                      const ZooOptions& options) {
  const float rate = options.dropout.value_or(0);
  Model model{.name = {}, .zoo_options = ZooOptions{.dropout = rate}};
  Value x = model.add_input("input", {inputs});
  for (size_t i = 1; i <= layers.size(); ++i) {
    const std::string name = "dense_" + std::to_string(i);
    if (i == layers.size()) {
      model.add_output(name, dense(model.graph, name, x, layers[i - 1], Activation::none));
    } else {
      x = dropout(model.graph, name, dense(model.graph, name, x, layers[i - 1], Activation::relu),
                  rate);
    }
  }
  return {model, {.objectives = {{{loss}}}, .optimizer = {OptimizerKind::rmsprop}}};
}

}  // namespace

ModelSpec mnist_mlp(const ZooOptions& options) {
  ModelSpec spec =
      dense_chain(784, {512, options.classes.value_or(10)}, op::LossKind::cross_entropy, options);
  spec.model.zoo_options->classes = options.classes;
  spec.recipe.batch_size = 128;
  spec.recipe.dataset = "mnist";
  spec.recipe.dataset_size = 60000;
  return spec;
}

ModelSpec boston_mlp(const ZooOptions& options) {
  ModelSpec spec = dense_chain(13, {64, 64, 1}, op::LossKind::squared_error, options);
  spec.recipe.batch_size = 16;
  spec.recipe.dataset = "boston_housing";
  spec.recipe.dataset_size = 404;
  return spec;
}

ModelSpec mlp(const ZooOptions& options) {
  const int64_t features = options.features.value_or(32);
  const int64_t outputs = options.classes.value_or(1);
  const std::vector<int64_t> hidden = options.hidden.value_or(std::vector<int64_t>{64, 64});
  std::vector<int64_t> layers = hidden;
  layers.push_back(outputs);
  ModelSpec spec = dense_chain(
      features, layers, outputs == 1 ? op::LossKind::squared_error : op::LossKind::cross_entropy,
      options);
  spec.model.zoo_options = {.dropout = options.dropout.value_or(0),
                            .classes = outputs,
                            .features = features,
                            .hidden = hidden};
  spec.recipe.optimizer = {OptimizerKind::adam};
  spec.recipe.learning_rate = {0.003};
  spec.recipe.stopping = {.epochs = 100, .patience = 10, .keeps_best = true};
  return spec;
}

}  // namespace enginebench

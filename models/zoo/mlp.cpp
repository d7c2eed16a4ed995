#include "models/zoo/mlp.h"

#include "core/graph/layers.h"

namespace enginebench {
namespace {

// The last of the layers is the output.
ModelSpec mlp(int64_t inputs, const std::vector<int64_t>& layers, op::LossKind loss,
              const ZooOptions& options) {
  const float rate = options.dropout.value_or(0);
  Model model;
  model.zoo_options = {.dropout = rate};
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
  ModelSpec spec = mlp(784, {512, 10}, op::LossKind::cross_entropy, options);
  spec.recipe.batch_size = 128;
  spec.recipe.dataset = "mnist";
  spec.recipe.dataset_size = 60000;
  return spec;
}

ModelSpec boston_mlp(const ZooOptions& options) {
  ModelSpec spec = mlp(13, {64, 64, 1}, op::LossKind::squared_error, options);
  spec.recipe.batch_size = 16;
  spec.recipe.dataset = "boston_housing";
  spec.recipe.dataset_size = 404;
  return spec;
}

}  // namespace enginebench

#include "models/zoo/mlp.h"

#include "core/graph/layers.h"

namespace enginebench {
namespace {

Model mlp(int64_t inputs, const std::vector<int64_t>& hidden, const Head& head,
          const ModelOptions& options) {
  const float rate = options.dropout.value_or(0);
  Model model;
  model.options.dropout = rate;
  model.input_shape = {inputs};
  model.heads = {head};
  model.layers = [=](Graph& graph, Value x, bool training) {
    for (size_t i = 0; i < hidden.size(); ++i) {
      const std::string name = "dense_" + std::to_string(i + 1);
      x = dense(graph, name, x, hidden[i], Activation::relu);
      x = dropout(graph, name, x, training ? rate : 0);
    }
    return std::vector{dense(graph, head.name, x, head.width, Activation::none)};
  };
  model.optimizer.kind = OptimizerKind::rmsprop;
  model.learning_rate = {0.001};
  return model;
}

}  // namespace

Model mnist_mlp(const ModelOptions& options) {
  Model model = mlp(784, {512}, {"dense_2", 10, {op::LossKind::cross_entropy}}, options);
  model.batch_size = 128;
  model.dataset = "mnist";
  model.dataset_size = 60000;
  return model;
}

Model boston_mlp(const ModelOptions& options) {
  Model model = mlp(13, {64, 64}, {"dense_3", 1, {op::LossKind::squared_error}}, options);
  model.batch_size = 16;
  model.dataset = "boston_housing";
  model.dataset_size = 404;
  return model;
}

}  // namespace enginebench

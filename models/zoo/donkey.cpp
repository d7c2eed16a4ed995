#include "models/zoo/donkey.h"

#include "core/graph/layers.h"

namespace enginebench {
namespace {

Model pilot(int64_t fourth_stride, const std::vector<Head>& heads, const ModelOptions& options) {
  const ImageSize size = options.image_size.value_or(ImageSize{120, 160});
  const float rate = options.dropout.value_or(0.2F);
  Model model;
  model.options = {size, rate};
  model.input_shape = {size.height, size.width, 3};
  model.heads = heads;
  model.layers = [=](Graph& graph, Value x, bool training) {
    const auto conv = [&](const std::string& name, int64_t filters, int64_t kernel,
                          int64_t stride) {
      x = conv2d(graph, name, x, filters, square_window(kernel, stride), Activation::relu);
      x = dropout(graph, name, x, training ? rate : 0);
    };
    const auto hidden = [&](const std::string& name, int64_t units) {
      x = dense(graph, name, x, units, Activation::relu);
      x = dropout(graph, name, x, training ? rate : 0);
    };
    conv("conv2d_1", 24, 5, 2);
    conv("conv2d_2", 32, 5, 2);
    conv("conv2d_3", 64, 5, 2);
    conv("conv2d_4", 64, 3, fourth_stride);
    conv("conv2d_5", 64, 3, 1);
    hidden("dense_1", 100);
    hidden("dense_2", 50);
    const Value steering = dense(graph, heads[0].name, x, heads[0].width, Activation::none);
    const Value throttle = dense(graph, heads[1].name, x, heads[1].width, Activation::none);
    return std::vector{steering, throttle};
  };
  model.drives = true;
  model.batch_size = 128;
  model.stopping = {.epochs = 100, .patience = 5, .min_delta = 0.0005, .keeps_best = true};
  model.optimizer.kind = OptimizerKind::adam;
  model.learning_rate = {0.001};
  model.dataset = "donkey";
  model.dataset_size = 10000;  // a typical recording
  return model;
}

}  // namespace

Model donkey_linear(const ModelOptions& options) {
  const op::Loss loss{op::LossKind::squared_error};
  return pilot(1, {{"n_outputs0", 1, loss}, {"n_outputs1", 1, loss}}, options);
}

Model donkey_categorical(const ModelOptions& options) {
  const op::Loss loss{op::LossKind::cross_entropy, 0.5F};
  const double throttle_range = options.throttle_range.value_or(0.8);
  Model model = pilot(2,
                      {{"angle_out", 15, loss, Bins{-1, 2.0 / 14}},
                       {"throttle_out", 20, loss, Bins{0, throttle_range / 20}}},
                      options);
  model.options.throttle_range = throttle_range;
  return model;
}

}  // namespace enginebench

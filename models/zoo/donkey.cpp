#include "models/zoo/donkey.h"

#include "core/graph/layers.h"

namespace enginebench {
namespace {

using Outputs = std::vector<std::pair<std::string, int64_t>>;

ModelSpec pilot(int64_t fourth_stride, const Outputs& outputs,
                const std::vector<Objective>& objectives, const ZooOptions& options) {
  const ImageSize size = options.image_size.value_or(ImageSize{120, 160});
  const float rate = options.dropout.value_or(0.2F);
  Model model{.name = {}, .zoo_options = ZooOptions{size, rate}};
  const bool is_grey = options.channels == 1;
  if (is_grey) model.zoo_options->channels = 1;
  Graph& graph = model.graph;
  Value x = model.add_input("img_in", {size.height, size.width, is_grey ? 1 : 3});
  const auto conv = [&](const std::string& name, int64_t filters, int64_t kernel, int64_t stride) {
    x = dropout(graph, name,
                conv2d(graph, name, x, filters, square_window(kernel, stride), Activation::relu),
                rate);
  };
  conv("conv2d_1", 24, 5, 2);
  conv("conv2d_2", 32, 5, 2);
  conv("conv2d_3", 64, 5, 2);
  conv("conv2d_4", 64, 3, fourth_stride);
  conv("conv2d_5", 64, 3, 1);
  x = dropout(graph, "dense_1", dense(graph, "dense_1", x, 100, Activation::relu), rate);
  x = dropout(graph, "dense_2", dense(graph, "dense_2", x, 50, Activation::relu), rate);
  for (const auto& [name, width] : outputs)
    model.add_output(name, dense(graph, name, x, width, Activation::none));

  return {model,
          {.objectives = objectives,
           .preprocessing = {.takes_tubs = true},
           .batch_size = 128,
           .stopping = {.epochs = 100, .patience = 5, .min_delta = 0.0005, .keeps_best = true},
           .dataset = "donkey",
           .dataset_size = 10000}};  // a typical recording
}

}  // namespace

ModelSpec donkey_linear(const ZooOptions& options) {
  const Objective objective{{op::LossKind::squared_error}};
  return pilot(1, {{"n_outputs0", 1}, {"n_outputs1", 1}}, {objective, objective}, options);
}

ModelSpec donkey_categorical(const ZooOptions& options) {
  const op::Loss loss{op::LossKind::cross_entropy, 0.5F};
  const double throttle_range = options.throttle_range.value_or(0.8);
  ModelSpec spec =
      pilot(2, {{"angle_out", 15}, {"throttle_out", 20}},
            {{loss, Bins{-1, 2.0 / 14}}, {loss, Bins{0, throttle_range / 20}}}, options);
  spec.model.zoo_options->throttle_range = throttle_range;
  return spec;
}

}  // namespace enginebench

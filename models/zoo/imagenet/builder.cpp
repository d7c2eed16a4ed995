#include "models/zoo/imagenet/builder.h"

#include <cmath>

namespace enginebench::imagenet {
namespace {

WindowAxis axis_of(int64_t extent, int64_t size, int64_t stride, Pad pad) {
  if (pad == Pad::same) return same_axis(extent, size, stride);
  return padded_axis(size, stride, pad == Pad::valid ? 0 : size - 1);
}

}  // namespace

const std::string& Builder::next_name(const std::string& kind) {
  return name_ = kind + "_" + std::to_string(++counts_[kind]);
}

Window Builder::window(Value x, Kernel kernel, int64_t stride, Pad pad) const {
  return {axis_of(graph_.shape(x)[1], kernel.height, stride, pad),
          axis_of(graph_.shape(x)[2], kernel.width, stride, pad)};
}

// A variance of 1 / fan_in after the cut, and not He's 2 / fan_in.
Initializer Builder::conv_initializer(Value x, Kernel kernel) const {
  constexpr double kSigmaAfterCut = 0.87962566;
  const auto fan_in = static_cast<double>(kernel.height * kernel.width * graph_.shape(x)[3]);
  return Initializer::truncated_normal(std::sqrt(1 / fan_in) / kSigmaAfterCut);
}

Value Builder::conv(Value x, Kernel kernel, int64_t filters, int64_t stride, Pad pad) {
  return conv2d(graph_, next_name("conv"), x, filters, window(x, kernel, stride, pad),
                Activation::relu, {true, conv_initializer(x, kernel)});
}

Value Builder::plain_conv(Value x, Kernel kernel, int64_t filters, int64_t stride, Pad pad) {
  return conv2d(graph_, next_name("conv"), x, filters, window(x, kernel, stride, pad),
                Activation::none, {false, conv_initializer(x, kernel)});
}

Value Builder::dense(Value x, int64_t units, Activation activation) {
  const int64_t fan_in = graph_.type(x).elements() / graph_.shape(x)[0];
  const double gain = activation == Activation::relu ? 2 : 1;
  return enginebench::dense(
      graph_, next_name("dense"), x, units, activation,
      {true, Initializer::truncated_normal(std::sqrt(gain / static_cast<double>(fan_in)))});
}

Value Builder::batch_norm(Value x, const BatchNormSettings& settings) {
  return enginebench::batch_norm(graph_, next_name("bn"), x, settings);
}

Value Builder::max_pool(Value x, int64_t side, int64_t stride, Pad pad) {
  return graph_.apply(next_name("max_pool"), op::MaxPool{window(x, side, stride, pad)}, {x});
}

Value Builder::average_pool(Value x, int64_t side, int64_t stride, Pad pad) {
  return graph_.apply(next_name("average_pool"), op::AveragePool{window(x, side, stride, pad)},
                      {x});
}

Value Builder::global_mean(Value x) {
  return enginebench::global_mean(graph_, next_name("mean"), x);
}

Value Builder::concat(const std::vector<Value>& parts) {
  return graph_.apply(next_name("concat"), op::Concat{}, parts);
}

Value Builder::relu(Value x) { return elementwise(graph_, name_, "relu", {x}); }

Value Builder::add(Value a, Value b) { return elementwise(graph_, name_, "add", {a, b}); }

Value Builder::dropout(Value x) { return enginebench::dropout(graph_, name_, x, dropout_rate_); }

ModelSpec classifier(const Outline& outline, const ZooOptions& options,
                     const std::function<Value(Builder& net, Value x)>& layers) {
  constexpr int64_t kClasses = 1001;  // ImageNet's, and one for the background
  const ImageSize size =
      options.image_size.value_or(ImageSize{outline.image_side, outline.image_side});
  Model model;
  model.zoo_options = {
      .image_size = size, .classes = options.classes, .channels = options.channels};
  if (outline.has_dropout) model.zoo_options->dropout = options.dropout.value_or(0.5F);
  Builder net(model.graph, model.zoo_options->dropout.value_or(0));
  const Value x =
      model.add_input("images", {size.height, size.width, options.channels.value_or(3)});
  model.add_output("logits",
                   net.dense(layers(net, x), options.classes.value_or(kClasses), Activation::none));

  return {model,
          {.objectives = {{{op::LossKind::cross_entropy}}},
           .preprocessing = {.centres_photos = true},
           .classes = {.first = options.classes ? 0 : 1},
           .batch_size = outline.batch_size,
           .optimizer = {.rmsprop_momentum = 0.9F,
                         .rmsprop_epsilon = 1,
                         .rmsprop_initial_square = 1,
                         .adam_epsilon = 1e-8F,
                         .weight_decay = 4e-5F},
           .learning_rate = {0.005},
           .rate_follows_optimizer = false,
           .dataset = "imagenet",
           .dataset_size = 1281167}};
}

}  // namespace enginebench::imagenet

// Products, losses and optimizers.
#include <array>
#include <cmath>

#include "core/graph/layers.h"
#include "core/training/training_step.h"
#include "tools/verify/case_maker.h"

namespace enginebench {
namespace {

void dense_product(Maker& m) {
  const int64_t inputs = m.between(1, 150);
  const Value x = m.input({m.batch(40), inputs});
  m.differentiate(m.apply(op::Dense{}, {x, m.weights({m.channels(), inputs})}));
}

// Large enough in one direction at a time to be cut into blocks.
void dense_blocks(Maker& m) {
  std::array<int64_t, 3> sizes = {m.between(9, 30), m.between(9, 30), m.between(9, 30)};
  sizes[m.index % 3] = m.index < 3 ? m.between(1100, 2000) : m.between(2100, 2400);
  if (m.index == 3) sizes[2] += 64;
  m.made.values = Case::Values::exact;
  Value x = m.function("relu", {m.input({sizes[0], sizes[1]})});
  m.differentiate(dense(m.graph, "dense", x, sizes[2], Activation::relu));
}

void conv_product(Maker& m) {
  const Window window = m.window();
  const Shape shape = m.image(window);
  const Value x = m.input(shape);
  const Value weights = m.weights({m.channels(), shape[3], window.height.size, window.width.size});
  m.differentiate(m.apply(op::Conv{window}, {x, weights}));
}

// Many images, large ones, or many channels.
void conv_blocks(Maker& m) {
  const std::array<Shape, 3> shapes = {Shape{m.between(37, 70), 6, 5, 5},
                                       Shape{2, m.between(50, 70), m.between(50, 70), 3},
                                       Shape{2, 7, 6, m.one_of({96, 128, 131})}};
  const Shape& shape = shapes[m.index % 3];
  const int64_t stride = m.between(1, 2);
  const int64_t filters = shape[3] > 64 ? m.one_of({80, 128, 133}) : m.channels();
  m.made.values = Case::Values::exact;
  const Value x = m.function("relu", {m.input(shape)});
  const Window window{{3, stride, 1, 1}, {3, stride, 0, 1}};
  const Value y = conv2d(m.graph, "conv", x, filters, window, Activation::relu);
  m.differentiate(dropout(m.graph, "conv", y, 0.5F));
}

// 1x1, with many pixels, inputs or outputs, and with or without a stride.
void conv_pointwise(Maker& m) {
  const std::array<Shape, 3> shapes = {Shape{3, m.between(47, 55), 45, 7},
                                       Shape{2, m.between(3, 6), 5, 530},
                                       Shape{2, m.between(5, 9), 9, 19}};
  const std::array<int64_t, 3> filters = {m.one_of({5, 24}), m.channels(), 601};
  m.made.values = Case::Values::exact;
  const Value x = m.function("relu", {m.input(shapes[m.index % 3])});
  m.differentiate(conv2d(m.graph, "conv", x, filters[m.index % 3],
                         square_window(1, 1 + m.index / 3), Activation::relu));
}

// Many channels on both sides: with padding and a stride, with dilation, with more than one piece
// of the weights, and with many pixels.
void conv_wide(Maker& m) {
  const std::array<Window, 4> windows = {Window{{3, 2, 1, 1}, {3, 2, 0, 1}},
                                         Window{{2, 1, 3, 0, 2}, {2, 1, 1, 2, 2}}, Window{},
                                         square_window(1, 2)};
  const std::array<Shape, 4> shapes = {Shape{2, m.between(5, 8), 7, 131}, Shape{1, 4, 3, 128},
                                       Shape{2, 3, m.between(3, 5), 523}, Shape{3, 45, 46, 129}};
  const Window& window = windows.at(m.index);
  const Shape& shape = shapes.at(m.index);
  const int64_t filters = m.index == 2 ? 530 : m.between(128, 140);
  m.made.values = Case::Values::exact;
  const Value weights = m.weights({filters, shape[3], window.height.size, window.width.size});
  m.differentiate(m.apply(op::Conv{window}, {m.input(shape), weights}));
}

// A stride that skips pixels, whose gradient is then only that of a second reader, through a ReLU.
void conv_skipping(Maker& m) {
  m.made.values = Case::Values::exact;
  const int64_t groups = m.index_bit(0) ? 2 : 1;
  const int64_t channels = m.one_of({131, 140});
  const int64_t stride = m.index_bit(1) ? 3 : 2;
  const Window window = square_window(stride - 1, stride);
  const WindowAxis wider{stride + 1, stride, 1, 1};
  const Window other{wider, wider};
  const Value x =
      m.function("relu", {m.input({m.batch(2), 5, m.between(4, 7), groups * channels})});
  const Value weights = m.weights({6, channels, window.height.size, window.width.size});
  const Value y = m.apply(op::Conv{window, groups}, {x, weights});
  m.differentiate(m.function("add", {y, conv2d(m.graph, "other", x, 6, other, Activation::none)}));
}

// Channels that fill the tiles of AMX, over odd counts of rows and pixels.
void whole_panels(Maker& m) {
  m.made.values = Case::Values::exact;
  if (m.index < 3) {
    const Value x = m.function(
        "relu", {m.input({m.index == 1 ? 1601 : m.between(33, 47), m.index == 2 ? 77 : 64})});
    const int64_t units = std::array<int64_t, 3>{128, 64, 160}.at(m.index);
    return m.differentiate(dense(m.graph, "dense", x, units, Activation::relu));
  }
  const Window window{{3, 2, 1, 1}, {2, 1, 0, 1}};
  // oneDNN may keep the weights of 384 channels in blocks of 48.
  m.differentiate(
      m.index == 3 ? conv2d(m.graph, "conv", m.input({2, 7, 5, 35}), 128, window, Activation::relu)
                   : conv2d(m.graph, "conv", m.input({1, 10, 11, 32}), 384, {}, Activation::none));
}

// The index's bits choose what surrounds the product, so that all fused forms come up.
void fused_layer(Maker& m, const Shape& x_shape, Op product, const Shape& weight_shape) {
  m.made.values = Case::Values::exact;
  Value x = m.input(x_shape);
  if (m.index_bit(3)) x = m.function("relu", {x});
  if (m.index_bit(2)) x = dropout(m.graph, "before", x, 0.5F);
  Value y = m.apply(std::move(product), {x, m.weights(weight_shape)});
  if (m.index_bit(0)) y = m.function("add", {y, m.weights({weight_shape[0]}, Role::data)});
  if (m.index_bit(1)) y = m.function("relu", {y});
  m.differentiate(m.index_bit(2) ? dropout(m.graph, "after", y, 0.2F) : y);
}

void fused_dense(Maker& m) {
  const Shape x{m.batch(40), m.between(1, 3), m.channels()};
  fused_layer(m, x, op::Dense{}, {m.channels(), x[1] * x[2]});
}

void fused_conv(Maker& m) {
  const Window window = m.window();
  const Shape x = m.image(window);
  fused_layer(m, x, op::Conv{window}, {m.channels(), x[3], window.height.size, window.width.size});
}

// A product that takes in a shortcut, forward. The index's bits choose the ReLU, the order of the
// terms, a convolution, that the weights are constant as in inference, and that it is a 1x1 one.
void forward_shortcut(Maker& m) {
  m.made.values = Case::Values::exact;
  const int64_t side = m.index_bit(4) ? 1 : 3;
  const WindowAxis axis{side, 1, side / 2, side / 2};
  const int64_t channels = m.index % 3 == 0 ? m.channels() : m.one_of({8, 24, 72, 136});
  const Value x = m.input(
      m.index_bit(2) ? Shape{m.batch(3), m.between(2, 13), m.between(3, 13), m.one_of({8, 16, 40})}
                     : Shape{m.batch(40), m.one_of({5, 67, 1100})});
  Shape shape = m.graph.shape(x);
  shape.back() = channels;
  const Value shortcut = m.function("relu", {m.input(shape)});
  Value y = m.index_bit(2) ? conv2d(m.graph, "conv", x, channels, {axis, axis}, Activation::none)
                           : dense(m.graph, "dense", x, channels, Activation::none);
  y = m.function("add", m.index_bit(1) ? std::vector{shortcut, y} : std::vector{y, shortcut});
  if (m.index_bit(0)) y = m.function("relu", {y});
  m.output(m.function("scale", {y}, 2));
  for (Variable& variable : m.graph.variables()) {
    if (m.index_bit(3)) variable.kind = Variable::Kind::constant;
  }
}

Shape logits_shape(Maker& m) {
  m.made.magnitude = m.index % 2 == 0 ? 3 : 100;  // the larger overflows a plain exponential
  m.made.classes = m.one_of({1, 2, 10, 15, 20, 33, 1001});
  return {m.batch(130), m.made.classes};
}

void softmax(Maker& m) { m.output(m.apply(op::Softmax{}, {m.input(logits_shape(m))})); }

// The weight undoes the mean, so that the gradients are of the order of one.
void cross_entropy(Maker& m) {
  const Shape shape = logits_shape(m);
  const Value logits = m.input(shape);
  const Value labels = m.graph.add_input({{shape[0]}, DType::i32});
  const op::Loss loss{op::LossKind::cross_entropy, 0.5F * static_cast<float>(shape[0])};
  m.differentiate(m.apply(loss, {logits, labels}));
}

void squared_error(Maker& m) {
  const Shape shape{m.batch(400), m.channels()};
  const Value x = m.input(shape);
  const op::Loss loss{op::LossKind::squared_error, 0.5F * static_cast<float>(shape[0] * shape[1])};
  m.differentiate(m.apply(loss, {x, m.graph.add_input({shape})}));
}

void l2_penalty(Maker& m) {
  const Value matrix = m.weights({m.between(1, 500), m.between(1, 700)});
  m.output(m.apply(op::L2Penalty{0.25F}, {matrix, m.weights({m.channels()}, Role::data)}));
}

// Whole steps, so that the updates are fused and scheduled as in a model.
template <OptimizerKind kKind>
void optimizer(Maker& m) {
  Optimizer settings{kKind};
  if (m.index % 2 == 1) settings.weight_decay = 0.3F;
  if (m.index % 3 == 1) settings.gradient_clip = 0.2F;
  if (m.index % 4 >= 2) settings.rmsprop_momentum = 0.8F;
  settings.rmsprop_epsilon = settings.adam_epsilon = m.index < 4 ? 1e-7F : 0.5F;
  m.made.values = Case::Values::exact;
  Value y = m.input({m.batch(9), m.between(3, 6), m.between(3, 6), 3});
  y = conv2d(m.graph, "conv", y, m.channels(), square_window(3, 1), Activation::none);
  y = dense(m.graph, "dense", y, m.channels(), Activation::none);
  const Value target = m.graph.add_input(m.graph.type(y));
  const Value loss = m.apply(op::Loss{op::LossKind::squared_error, 0.125F}, {y, target});
  m.output(add_training_step(m.graph, loss, settings));
}

// The update is fused into gradients of each form: of few rows, of many, and of slices of rows.
void dense_update(Maker& m) {
  m.made.values = Case::Values::exact;
  const std::array<Shape, 3> shapes = {Shape{m.between(2, 9), m.between(200, 450)},
                                       Shape{m.between(130, 170), m.between(200, 230)},
                                       Shape{m.between(2100, 2400), m.between(3, 9)}};
  const Value y =
      dense(m.graph, "dense", m.input(shapes.at(m.index)), m.between(65, 75), Activation::none);
  const Value loss =
      m.apply(op::Loss{op::LossKind::squared_error, 8}, {y, m.graph.add_input(m.graph.type(y))});
  m.output(add_training_step(m.graph, loss, {OptimizerKind::momentum}));
}

// The first, a middle and the last slice of a batch.
void slices(Maker& m) {
  m.made.values = Case::Values::exact;
  Value y = m.input({m.batch(9), m.between(3, 6), m.between(3, 6), 3});
  y = conv2d(m.graph, "conv", y, m.channels(), square_window(3, 1), Activation::none);
  y = dense(m.graph, "dense", y, m.channels(), Activation::none);
  const Value loss = m.apply(op::Loss{op::LossKind::squared_error, 0.125F},
                             {y, m.graph.add_input(m.graph.type(y))});
  m.output(add_training_step(m.graph, loss, {.kind = OptimizerKind::momentum, .weight_decay = 0.3F},
                             {}, {m.index % 3 == 0, m.index % 3 == 2}));
}

// The steps of a replica that is alone. On a GPU they make NCCL's real calls.
void exchange(Maker& m) {
  m.made.values = Case::Values::exact;
  Value y = m.input({m.batch(9), m.between(1, 90)});
  for (const char* name : {"first", "second"})
    y = dense(m.graph, name, y, m.channels(), Activation::none);
  const Value loss = m.apply(op::Loss{op::LossKind::squared_error, 0.125F},
                             {y, m.graph.add_input(m.graph.type(y))});
  const Replication alone{
      .mode = m.index_bit(0) ? Replication::Mode::parameter_server : Replication::Mode::all_reduce,
      .buckets = 3};
  m.output(add_training_step(m.graph, loss, {.kind = OptimizerKind::momentum, .weight_decay = 0.3F},
                             {}, {}, alone));
}

// The index's bits choose a bound that the norm stays under, and the ways of exchanging gradients.
void clipping(Maker& m) {
  m.made.values = Case::Values::exact;
  Value y = m.input({m.batch(9), m.between(1, 90)});
  for (const char* name : {"first", "second"})
    y = dense(m.graph, name, y, m.channels(), Activation::none);
  const Value loss = m.apply(op::Loss{op::LossKind::squared_error, 0.125F},
                             {y, m.graph.add_input(m.graph.type(y))});
  Replication alone;
  if (m.index_bit(1))
    alone.mode =
        m.index_bit(2) ? Replication::Mode::parameter_server : Replication::Mode::all_reduce;
  const Optimizer settings{.kind = OptimizerKind::momentum,
                           .max_gradient_norm = m.index_bit(0) ? 1e4F : 0.5F};
  m.output(add_training_step(m.graph, loss, settings, {}, {}, alone));
}

void scaled_step(Maker& m, const LossScaling& scaling, bool overflows, float max_gradient_norm) {
  overflows &= scaling.dynamic;
  m.made.values = Case::Values::exact;
  Value y = m.input({m.batch(9), m.between(1, 90)});
  y = dense(m.graph, "dense", y, m.channels(), Activation::none);
  const Value target = m.graph.add_input(m.graph.type(y));
  const Value loss =
      m.apply(op::Loss{op::LossKind::squared_error, overflows ? INFINITY : 1}, {y, target});
  add_training_step(m.graph, loss,
                    {.kind = OptimizerKind::momentum,
                     .weight_decay = 0.3F,
                     .max_gradient_norm = max_gradient_norm},
                    scaling);
  m.output(y);
}

// The index's bits choose a dynamic scale, that it is due to grow, and gradients that overflow.
void loss_scale(Maker& m) {
  scaled_step(m, {8, m.index_bit(0), m.index_bit(1) ? 0 : 5}, m.index_bit(2), 0);
}

void scaled_clipping(Maker& m) { scaled_step(m, {8, m.index_bit(0), 5}, m.index_bit(1), 0.5F); }

}  // namespace

std::vector<CaseGroup> layer_cases() {
  return {
      {"dense", 30, dense_product},
      {"dense_blocks", 6, dense_blocks},
      {"dense_fused", 32, fused_dense},
      {"conv", 48, conv_product},
      {"conv_blocks", 6, conv_blocks},
      {"conv_pointwise", 6, conv_pointwise},
      {"conv_wide", 4, conv_wide},
      {"conv_skipping", 4, conv_skipping},
      {"whole_panels", 5, whole_panels, true},
      {"conv_fused", 32, fused_conv},
      {"forward_shortcut", 32, forward_shortcut},
      {"softmax", 12, softmax},
      {"cross_entropy", 12, cross_entropy},
      {"squared_error", 6, squared_error},
      {"l2_penalty", 4, l2_penalty},
      {"sgd", 8, optimizer<OptimizerKind::sgd>},
      {"momentum", 8, optimizer<OptimizerKind::momentum>},
      {"rmsprop", 8, optimizer<OptimizerKind::rmsprop>},
      {"adam", 8, optimizer<OptimizerKind::adam>},
      {"adamw", 8, optimizer<OptimizerKind::adamw>},
      {"dense_update", 3, dense_update},
      {"clipping", 8, clipping},
      {"scaled_clipping", 4, scaled_clipping, true},
      {"slices", 6, slices},
      {"exchange", 4, exchange},
      {"loss_scale", 8, loss_scale, true},
  };
}

}  // namespace enginebench

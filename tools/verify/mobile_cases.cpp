// Grouped, depthwise and dilated convolutions, and the blocks of the networks that use them.
#include "core/graph/layers.h"
#include "core/training/training_step.h"
#include "tools/verify/case_maker.h"

namespace enginebench {
namespace {

// Its padding may be wider than the kernel.
WindowAxis loose_axis(Maker& m, bool is_dilated) {
  const int64_t size = m.one_of({1, 2, 3, 3, 5});
  return {size, m.one_of({1, 1, 2, 3, 4}), m.between(0, size + 2), m.between(0, size + 2),
          is_dilated ? m.one_of({1, 2, 2, 3, 4}) : 1};
}

// With a bias, a ReLU on either side and a shortcut at times, so that all epilogues come up.
void surrounded_conv(Maker& m, const Window& window, int64_t groups, int64_t group_inputs,
                     int64_t group_outputs) {
  m.made.values = Case::Values::exact;
  for (const WindowAxis& each : {window.height, window.width})
    m.note(fmt::format("{}/{} dilated {} pad {},{}", each.size, each.stride, each.dilation,
                       each.pad_before, each.pad_after));
  Value x = m.input({m.batch(3), window.height.span() + m.between(0, 6),
                     window.width.span() + m.between(0, 17), groups * group_inputs});
  if (m.between(0, 1) == 1) x = m.function("relu", {x});
  Value y = conv2d(m.graph, "conv", x, groups * group_outputs, window, Activation::none,
                   {m.between(0, 1) == 1}, groups);
  if (m.graph.shape(y) == m.graph.shape(x)) y = m.function("add", {y, x});
  if (m.between(0, 1) == 1) y = m.function("relu", {y});
  m.differentiate(m.between(0, 3) == 0 ? dropout(m.graph, "conv", y, 0.5F) : y);
}

void dilated_conv(Maker& m) {
  const Window window{loose_axis(m, m.index % 4 > 0), loose_axis(m, m.index % 4 > 0)};
  const int64_t inputs = m.one_of({1, 3, 8, 17});
  surrounded_conv(m, window, 1, inputs, m.one_of({1, 8, 21, 67}));
}

void grouped_conv(Maker& m) {
  const Window window = m.index < 2 ? square_window(1, 1 + m.index)
                                    : Window{loose_axis(m, m.index_bit(0)), loose_axis(m, false)};
  const int64_t groups = m.one_of({2, 3, 5});
  const int64_t inputs = m.one_of({1, 2, 4, 9});
  surrounded_conv(m, window, groups, inputs, m.index % 5 == 4 ? 67 : m.one_of({2, 4, 8, 17}));
}

// The usual square windows first, and then any.
void depthwise_conv(Maker& m) {
  const int64_t side = 3 + m.index / 2 * 2;
  const WindowAxis usual{side, 1 + m.index % 2, side / 2, side / 2};
  const Window window = m.index < 8
                            ? Window{usual, usual}
                            : Window{loose_axis(m, m.index_bit(0)), loose_axis(m, m.index_bit(0))};
  surrounded_conv(m, window, m.one_of({2, 7, 16, 24, 43, 72}), 1, 1);
}

void stochastic_depth(Maker& m) {
  const Value x = m.input({m.between(4, 12), m.between(1, 9), m.channels()});
  Value y = linear(m.graph, "dense", x, m.graph.shape(x).back());
  if (m.index_bit(0)) y = m.function("relu", {y});
  m.differentiate(m.function("add", {drop_path(m.graph, "dense", y, 0.5F), x}));
}

// A whole step, as a backend may leave most of its tensors unstored. The index's bits choose a
// gate, a stride and the activation.
void inverted_residual(Maker& m) {
  const Function activation = m.index_bit(2) ? "silu" : m.index_bit(3) ? "relu" : "hard_swish";
  const int64_t inner = m.one_of({8, 21, 40});
  const Value x = m.input({m.between(2, 3), m.between(5, 14) + (m.index % 4 < 2 ? 14 : 0),
                           m.between(5, 19) + (m.index % 3 == 0 ? 10 : 0), m.one_of({3, 8})});
  const auto conv = [&](const char* name, Value from, int64_t filters, const WindowAxis& axis,
                        int64_t groups, bool bias) {
    return conv2d(m.graph, name, from, filters, {axis, axis}, Activation::none, {bias}, groups);
  };
  const auto normalized = [&](Value y) { return m.function(activation, {m.batch_norm(y, true)}); };
  Value y = normalized(conv("expand", x, inner, {}, 1, false));
  const int64_t side = m.one_of({3, 5});
  y = normalized(conv("depthwise", y, inner, {side, m.index_bit(1) ? 2 : 1, side / 2, side / 2},
                      inner, false));
  if (m.index_bit(0)) {
    const Value squeezed = conv("squeeze", global_mean(m.graph, "mean", y), 3, {}, 1, true);
    const Value gate = conv("excite", m.function(activation, {squeezed}), inner, {}, 1, true);
    y = m.function("multiply",
                   {y, m.function(m.index_bit(2) ? "sigmoid" : "hard_sigmoid", {gate})});
  }
  y = m.batch_norm(conv("project", y, m.graph.shape(x)[3], {}, 1, false), true);
  if (!m.index_bit(1)) y = m.function("add", {y, x});
  m.made.classes = 7;
  y = dense(m.graph, "dense", m.function("scale", {y}, 0.125F), 7, Activation::none);
  const Value labels = m.graph.add_input({{m.graph.shape(x)[0]}, DType::i32});
  m.output(add_training_step(m.graph, m.apply(op::Loss{}, {y, labels}), {OptimizerKind::momentum}));
}

// With so few rows, the tensors are as large as the tables that a batch norm keeps of its channels.
void norm_of_few_rows(Maker& m) {
  Value y = m.function("tanh", {m.input({3, 528 + 16 * m.index})});
  for (int layer = 0; layer <= m.index; ++layer) y = m.function("silu", {m.batch_norm(y, false)});
  m.differentiate(dense(m.graph, "dense", y, 5, Activation::none));
}

}  // namespace

std::vector<CaseGroup> mobile_cases() {
  return {{"conv_dilated", 16, dilated_conv},           {"conv_grouped", 15, grouped_conv},
          {"conv_depthwise", 24, depthwise_conv},       {"stochastic_depth", 4, stochastic_depth},
          {"inverted_residual", 12, inverted_residual}, {"norm_of_few_rows", 2, norm_of_few_rows}};
}

}  // namespace enginebench

// What imported models are put together from: gathers, integers, weights that are computed or read
// as data, and tensors of any rank.
#include <algorithm>
#include <array>

#include "core/training/training_step.h"
#include "tools/verify/case_maker.h"

namespace enginebench {
namespace {

Shape small_shape(Maker& m, int64_t rank) {
  Shape shape(rank);
  for (int64_t& extent : shape) extent = m.between(1, rank > 4 ? 3 : 5);
  shape.back() = m.channels();
  return shape;
}

Value constant_data(Maker& m, const Shape& shape) {
  const Value value = m.weights(shape, Role::data);
  m.graph.variables().back().kind = Variable::Kind::constant;
  return value;
}

// As in inference.
void output_with_constant_weights(Maker& m, Value y) {
  for (Variable& variable : m.graph.variables()) variable.kind = Variable::Kind::constant;
  m.output(y);
}

// The updates show whatever still reads a variable after it has changed.
void train_towards_target(Maker& m, Value y) {
  const Value flat = m.apply(op::Reshape{{m.graph.type(y).elements()}}, {y});
  const Value loss = m.apply(op::Loss{op::LossKind::squared_error, 2},
                             {flat, m.graph.add_input(m.graph.type(flat))});
  m.output(add_training_step(m.graph, loss, {}));
}

op::Gather random_gather(Maker& m, const Shape& x, int64_t axis, int64_t positions, int64_t taps) {
  op::Gather op{axis, taps, std::vector<int32_t>(positions * taps)};
  for (int32_t& index : op.indices) index = static_cast<int32_t>(m.between(-1, x[axis] - 1));
  return op;
}

// The index's bits choose weights and the last axis. In the last cases, one source is used over a
// thousand times, and none at all.
void gather(Maker& m) {
  m.made.values = Case::Values::exact;
  const Shape shape = small_shape(m, m.index >= 12 ? 3 : 2 + m.index / 3);
  const int64_t last = std::ssize(shape) - 1;
  const int64_t axis = m.index_bit(1) ? last : m.between(1, std::max<int64_t>(last - 1, 1));
  const bool repeats = m.index == 12;
  op::Gather op = random_gather(m, shape, axis, repeats ? 1200 : m.between(1, 40),
                                repeats ? 1 : m.one_of({1, 1, 2, 5}));
  if (repeats) std::fill(op.indices.begin() + 20, op.indices.end(), 0);
  if (m.index == 13) std::ranges::fill(op.indices, -1);
  for (size_t i = 0; i < op.indices.size() && m.index_bit(0); ++i)
    op.weights.push_back(static_cast<float>(m.between(-8, 8)) / 4);
  m.differentiate(m.apply(op, {m.input(shape)}));
}

// Positions as a running count of a mask's ones, or ids from floats that a layer gives.
void integers(Maker& m) {
  const int64_t tokens = m.between(2, 30);
  const Shape shape{m.batch(4), tokens};
  m.made.values = Case::Values::exact;
  m.made.classes = 2;
  Value places = 0;
  if (m.index_bit(0)) {
    op::Gather running_sum{1, tokens, {}};
    for (int32_t i = 0; i < tokens * tokens; ++i)
      running_sum.indices.push_back(i % tokens <= i / tokens ? static_cast<int32_t>(i % tokens)
                                                             : -1);
    places =
        m.apply(running_sum, {m.apply(op::ToFloat{}, {m.graph.add_input({shape, DType::i32})})});
  } else {
    const Value x = dense(m.graph, "dense", m.graph.add_input({shape}), tokens, Activation::none);
    places = m.function("scale", {x}, 7);
  }
  const Value ids = m.apply(op::Reshape{{1, tokens}}, {m.apply(op::ToInteger{}, {places})});
  m.differentiate(m.apply(op::Embedding{}, {ids, m.weights({12, m.channels()})}));
}

// Weights that are standardised in the step, or a product's weights that are also read as data. The
// index's bits choose the second, a convolution, and that it is 1x1. The rest chooses between
// gradients, a training step and inference.
void computed_weights(Maker& m) {
  m.made.magnitude = 0.5F;
  const int64_t side = m.index_bit(1) && !m.index_bit(2) ? 3 : 1;
  const WindowAxis axis{side, 1, side / 2, side / 2};
  const int64_t inputs = m.one_of({3, 8, 21});
  const Shape shape =
      m.index_bit(1) ? Shape{m.channels(), inputs, side, side} : Shape{m.channels(), inputs};
  const Value x =
      m.input(m.index_bit(1) ? Shape{m.batch(3), 4, 5, inputs} : Shape{m.batch(9), inputs});
  const auto product = [&](Value weights) {
    return m.apply(m.index_bit(1) ? Op{op::Conv{{axis, axis}}} : Op{op::Dense{}}, {x, weights});
  };
  const Value stored = m.weights(shape, m.index_bit(0) ? Role::weights : Role::data);
  const Value data = m.index_bit(0) ? m.apply(op::Reorder{Role::data}, {stored}) : stored;
  const int64_t row = element_count(shape) / shape[0];
  const Value mean =
      m.apply(op::AveragePool{{{}, {row}}}, {m.apply(op::Reshape{{1, row, 1}}, {data})});
  const Value centred =
      m.function("subtract", {data, m.apply(op::Reshape{Shape(shape.size() - 1, 1)}, {mean})});
  Value y = product(m.apply(op::Reorder{Role::weights}, {centred}));
  y = m.function("add", {y, m.weights({shape[0]}, Role::data)});
  if (m.index_bit(0)) y = m.function("add", {y, product(stored)});
  if (m.index < 8) return m.differentiate(y);
  m.index < 16 ? train_towards_target(m, y) : output_with_constant_weights(m, y);
}

// Each operation that copies or combines reads a parameter itself, beside constants. The index's
// bits choose inference, and the order of the factors.
void direct_variables(Maker& m) {
  m.made.magnitude = 0.5F;
  const int64_t rows = m.between(2, 6);
  const int64_t width = m.between(3, 20);
  const Shape shape{1, rows, width};
  const auto variable = [&](const Shape& own) { return m.weights(own, Role::data); };
  const Value x = m.graph.add_input({{m.index_bit(2) ? 1 : m.between(2, 4), rows, width}});
  const Value sliced = variable({1, rows, width + 2});
  const Value square = variable({1, width, width});
  const Value flat = m.apply(op::Reshape{}, {variable({2, width})});
  const std::vector<Value> factors{
      variable(shape),
      m.apply(op::Slice{1, width}, {sliced}),
      m.apply(op::Slice{0, 1}, {sliced}),
      m.apply(op::Reshape{{rows, width}}, {variable({rows * width})}),
      m.apply(op::Slice{1, width}, {m.apply(op::Reshape{{2 * width}}, {flat})}),
      m.apply(op::Transpose{{0, 2, 1}}, {variable({1, width, rows})}),
      m.apply(op::Concat{}, {variable({1, rows, 1}), constant_data(m, {1, rows, width - 1})}),
      m.apply(op::Pad{1, 1}, {variable({rows, width - 2})}),
      m.apply(random_gather(m, shape, 1, rows, 2), {variable(shape)}),
      m.apply(op::MatMul{}, {variable(shape), square}),
      m.apply(op::MatMul{}, {constant_data(m, shape), m.apply(op::Transpose{{0, 2, 1}}, {square})}),
      m.apply(op::Slice{2, width}, {constant_data(m, {rows, width + 2})}),
      m.function("tanh",
                 {m.apply(op::Reshape{{rows, width}}, {constant_data(m, {rows, width, 1, 1})})}),
      constant_data(m, {1, 1, 1, 1, rows, 1})};
  Value y = m.function("add", {x, variable({})});
  for (const Value factor : factors) {
    const Value term =
        m.function("multiply", m.index_bit(1) ? std::vector{factor, y} : std::vector{y, factor});
    y = m.function("add", {y, term});
  }
  m.index_bit(0) ? output_with_constant_weights(m, y) : train_towards_target(m, y);
}

// Outputs that no node has to compute, or that come twice.
void shared_outputs(Maker& m) {
  const Shape shape = small_shape(m, 3);
  const Value x = m.graph.add_input({shape});
  const Value y = m.function("tanh", {x});
  const auto flattened = [&](Value value) {
    return m.apply(op::Reshape{{shape[1] * shape[2]}}, {value});
  };
  for (const Value output : {x, flattened(x), y, y, flattened(constant_data(m, shape))})
    m.output(output);
  if (m.index_bit(0)) m.output(m.function("exp", {flattened(y)}));
}

// The index gives the rank, from 2 to 6, and the operation.
void norms_of_any_rank(Maker& m) {
  Shape shape = small_shape(m, 2 + m.index % 5);
  shape.front() =
      m.between(6, 9);  // with fewer terms, a variance can be so small that it magnifies rounding
  shape.back() = m.one_of({8, 13, 24});
  const Value x = m.input(shape);
  m.differentiate(m.index < 5    ? m.batch_norm(x, true)
                  : m.index < 10 ? layer_norm(m.graph, "norm", x, 0.1F)
                                 : m.apply(op::Softmax{}, {m.function("scale", {x}, 3)}));
}

// The index's bits choose a second transpose that undoes the first, and reshapes between them.
void transpose_twice(Maker& m) {
  const Shape shape{m.batch(3), m.between(2, 5), m.between(2, 19), m.channels()};
  const Value x = m.apply(op::Transpose{{0, 3, 1, 2}}, {m.function("tanh", {m.input(shape)})});
  const int64_t pixels = shape[1] * shape[2];
  Value y = 0;
  if (m.index_bit(1)) {
    const Value flat = m.apply(op::Reshape{{shape[3] * pixels}}, {x});
    const Shape rows = m.index_bit(0) ? Shape{shape[3], pixels} : Shape{pixels, shape[3]};
    y = m.apply(op::Transpose{{0, 2, 1}}, {m.apply(op::Reshape{rows}, {flat})});
  } else {
    y = m.apply(m.index_bit(0) ? op::Transpose{{0, 2, 3, 1}} : op::Transpose{{2, 0, 3, 1}}, {x});
  }
  m.differentiate(m.index_bit(2) ? m.function("silu", {y}) : y);
}

// With a bias, and with rows and columns that only output padding makes. Odd cases have constant
// weights. The rest of the index chooses the window and the groups.
void transposed_conv(Maker& m) {
  struct Form {
    WindowAxis axis;
    int64_t groups;  // 0 is depthwise
  };
  constexpr std::array<Form, 10> kForms = {{{{2, 2}, 1},
                                            {{3, 2, 1, 1}, 1},
                                            {{3, 1, 1, 1}, 1},
                                            {{5, 2, 2, 2}, 1},
                                            {{1, 1}, 1},
                                            {{1, 2}, 2},
                                            {{2, 3}, 1},
                                            {{4, 2, 1, 1}, 0},
                                            {{1, 2}, 0},
                                            {{3, 2, 0, 1, 2}, 3}}};
  m.made.values = Case::Values::exact;
  const auto [axis, given_groups] = kForms[m.index / 2];
  const int64_t groups = given_groups > 0 ? given_groups : m.one_of({5, 24});
  const auto channels = [&] { return groups * (given_groups > 0 ? m.one_of({8, 16, 72}) : 1); };
  const Shape x{m.batch(2), m.between(2, 5), m.between(2, 6), channels()};
  const auto extent = [&, axis = axis](int64_t input) {
    return (input - 1) * axis.stride + axis.span() - axis.pad_before - axis.pad_after +
           m.between(0, axis.stride - 1);
  };
  const Shape y{x[0], extent(x[1]), extent(x[2]), channels()};
  const Value input = m.input(x);
  const Value product = m.apply(op::ConvGradInput{{axis, axis}, y, groups},
                                {input, m.weights({x[3], y[3] / groups, axis.size, axis.size})});
  const Value biased = m.function("add", {product, m.weights({y[3]}, Role::data)});
  m.index_bit(0) ? output_with_constant_weights(m, m.function("relu", {biased}))
                 : m.differentiate(biased);
}

}  // namespace

std::vector<CaseGroup> general_cases() {
  return {{"gather", 14, gather},
          {"integers", 4, integers},
          {"computed_weights", 24, computed_weights},
          {"direct_variables", 8, direct_variables},
          {"shared_outputs", 2, shared_outputs},
          {"norms_of_any_rank", 15, norms_of_any_rank},
          {"transpose_twice", 8, transpose_twice},
          {"transposed_conv", 20, transposed_conv}};
}

}  // namespace enginebench

#include <algorithm>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

// The terms of y = x * weights. A dense layer is a convolution of images of one pixel.
struct Terms {
  static Terms of_dense(const Shape& x, const Shape& y) {
    const int64_t rows = pixel_count(y);
    return {{}, {rows, 1, 1, element_count(x) / rows}, {rows, 1, 1, y.back()}};
  }

  int64_t group_inputs() const { return x[3] / groups; }
  int64_t group_outputs() const { return y[3] / groups; }

  // For each pair of pixels that a tap joins, and each group, calls
  // visit(the group's start in x, tap, its start in y, its first output channel).
  template <typename Visit>
  void for_each_pair(Visit visit) const {
    const int64_t inputs = group_inputs();
    const int64_t outputs = group_outputs();
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      for (int64_t pixel = 0; pixel < y[0] * y[1] * y[2]; ++pixel) {
        const int64_t n = pixel / (y[1] * y[2]);
        const int64_t h = window.height.source(pixel / y[2] % y[1], tap / window.width.size);
        const int64_t w = window.width.source(pixel % y[2], tap % window.width.size);
        if (h < 0 || h >= x[1] || w < 0 || w >= x[2]) continue;
        const int64_t in_x = ((n * x[1] + h) * x[2] + w) * x[3];
        for (int64_t group = 0; group < groups; ++group)
          visit(in_x + group * inputs, tap, pixel * y[3] + group * outputs, group * outputs);
      }
    }
  }

  Window window;
  Shape x;
  Shape y;
  int64_t groups = 1;
};

// Every direction is made of this loop, which a compiler can vectorise without reordering a sum.
void add_multiple(std::span<double> sums, double factor, std::span<const float> values) {
  std::transform(values.begin(), values.end(), sums.begin(), sums.begin(),
                 [factor](float value, double sum) { return sum + factor * value; });
}

std::vector<float> transposed(std::span<const float> matrix, int64_t rows) {
  const int64_t columns = std::ssize(matrix) / rows;
  std::vector<float> result(matrix.size());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      result[column * rows + row] = matrix[row * columns + column];
  }
  return result;
}

void forward(const Terms& terms, const Call& call) {
  const int64_t inputs = terms.group_inputs();
  const int64_t outputs = terms.y[3];
  const int64_t in_group = terms.group_outputs();
  const auto x = call.in[0].floats();
  const std::vector<float> weights = transposed(call.in[1].floats(), outputs);  // [in, tap, out]
  std::vector<double> y(element_count(terms.y));
  terms.for_each_pair([&](int64_t in_x, int64_t tap, int64_t in_y, int64_t first) {
    for (int64_t i = 0; i < inputs; ++i) {
      add_multiple(
          std::span(y).subspan(in_y, in_group), x[in_x + i],
          std::span(weights).subspan((i * terms.window.taps() + tap) * outputs + first, in_group));
    }
  });
  std::ranges::copy(y, call.out[0].floats().begin());
}

void input_gradient(const Terms& terms, const Call& call) {
  const int64_t inputs = terms.group_inputs();
  const int64_t outputs = terms.y[3];
  const int64_t in_group = terms.group_outputs();
  const auto dy = call.in[0].floats();
  const std::vector<float> weights =
      transposed(call.in[1].floats(), outputs * inputs);  // [tap, out, in]
  std::vector<double> dx(element_count(terms.x));
  terms.for_each_pair([&](int64_t in_x, int64_t tap, int64_t in_y, int64_t first) {
    for (int64_t o = 0; o < in_group; ++o) {
      add_multiple(std::span(dx).subspan(in_x, inputs), dy[in_y + o],
                   std::span(weights).subspan((tap * outputs + first + o) * inputs, inputs));
    }
  });
  std::ranges::copy(dx, call.out[0].floats().begin());
}

void weight_gradient(const Terms& terms, const Call& call) {
  const int64_t inputs = terms.group_inputs();
  const int64_t outputs = terms.y[3];
  const int64_t in_group = terms.group_outputs();
  const int64_t taps = terms.window.taps();
  const auto x = call.in[0].floats();
  const auto dy = call.in[1].floats();
  const auto dw = call.out[0].floats();
  std::vector<double> sums(dw.size());  // [tap, out, in]
  terms.for_each_pair([&](int64_t in_x, int64_t tap, int64_t in_y, int64_t first) {
    for (int64_t o = 0; o < in_group; ++o) {
      add_multiple(std::span(sums).subspan((tap * outputs + first + o) * inputs, inputs),
                   dy[in_y + o], x.subspan(in_x, inputs));
    }
  });
  for (int64_t pair = 0; pair < outputs * inputs; ++pair) {
    for (int64_t tap = 0; tap < taps; ++tap)
      dw[pair * taps + tap] = static_cast<float>(sums[tap * outputs * inputs + pair]);
  }
}

}  // namespace

void run(const op::Dense& /*op*/, const Call& call) {
  forward(Terms::of_dense(call.in[0].shape, call.out[0].shape), call);
}

void run(const op::DenseGradInput& /*op*/, const Call& call) {
  input_gradient(Terms::of_dense(call.out[0].shape, call.in[0].shape), call);
}

void run(const op::DenseGradWeights& /*op*/, const Call& call) {
  weight_gradient(Terms::of_dense(call.in[0].shape, call.in[1].shape), call);
}

void run(const op::Conv& op, const Call& call) {
  forward({op.window, call.in[0].shape, call.out[0].shape, op.groups}, call);
}

void run(const op::ConvGradInput& op, const Call& call) {
  input_gradient({op.window, call.out[0].shape, call.in[0].shape, op.groups}, call);
}

void run(const op::ConvGradWeights& op, const Call& call) {
  weight_gradient({op.window, call.in[0].shape, call.in[1].shape, op.groups}, call);
}

void run(const op::MatMul& op, const Call& call) {
  const Shape& shape = call.out[0].shape;
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  const int64_t depth = std::ssize(call.in[0].floats()) / pixel_count(shape);
  const auto y = call.out[0].floats();
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const auto a = call.in[0].floats().subspan(i / (rows * columns) * rows * depth);
    const auto b = call.in[1].floats().subspan(i / (rows * columns) * depth * columns);
    const int64_t row = i / columns % rows;
    const int64_t column = i % columns;
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += double{a[op.transposes_a ? k * rows + row : row * depth + k]} *
             b[op.transposes_b ? column * depth + k : k * columns + column];
    }
    y[i] = static_cast<float>(sum);
  }
}

}  // namespace enginebench::reference

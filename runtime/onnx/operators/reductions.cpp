// Operators that combine the elements along some axes.
#include <algorithm>
#include <cfloat>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

using Reduction = Tensor (*)(const Tensor& x, const Axes& axes);

Tensor reduce(const Call& call, Reduction reduction) {
  const Tensor& x = call[0];
  Axes axes = call.axes_of(call.list(1, "axes").value_or(Integers()));
  if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = axes_in(0, x.rank());
  Tensor y = reduction(x, axes);
  if (call.flag("keepdims", true)) return y;
  Shape shape;
  for (const int64_t axis : axes_in(0, x.rank())) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(x.size(axis));
  }
  return reshape(y, shape);
}

Tensor average(const Tensor& x, const Axes& axes) {
  if (is_floating(x.type)) return mean(x, axes);
  const Tensor total = sum(x, axes).as(DataType::f64);
  const auto count = static_cast<double>(x.elements()) / static_cast<double>(total.elements());
  return cast(total / scalar(total, count), x.type);
}

Tensor smallest(const Tensor& x, const Axes& axes) { return largest(x * -1, axes) * -1; }
Tensor sum_of_squares(const Tensor& x, const Axes& axes) { return sum(x * x, axes); }
Tensor l1_norm(const Tensor& x, const Axes& axes) { return sum(apply("abs", x), axes); }

Tensor log_of_sum(const Tensor& x, const Axes& axes) { return apply("log", sum(x, axes)); }

// As in PyTorch, its gradient at 0 is 0, where that of a root is infinite.
Tensor l2_norm(const Tensor& x, const Axes& axes) {
  const Tensor squares = sum_of_squares(x, axes);
  return apply("keep_where", apply("sqrt", squares + apply("equal", squares, scalar(x, 0))),
               squares);
}

Tensor log_sum_exp(const Tensor& x, const Axes& axes) {
  if (x.elements() == 0) return largest(x, axes);
  const Tensor most = apply("maximum", largest(x, axes), scalar(x, -FLT_MAX));
  return log_of_sum(apply("exp", x - most), axes) + most;
}

// Halves are multiplied until one element is left.
Tensor product(const Tensor& x, const Axes& axes) {
  if (x.elements() == 0) return sum(x, axes) + 1;
  Tensor y = x;
  for (const int64_t axis : axes) {
    for (int64_t size = y.size(axis); size > 1; size = y.size(axis)) {
      const int64_t half = size / 2;
      y = concat({slice(y, axis, 0, half) * slice(y, axis, half, half),
                  slice(y, axis, 2 * half, size % 2)},
                 axis);
    }
  }
  return y;
}

// Before opset 13, all axes from that one on count as one.
Tensor along_classes(const Call& call, Tensor (*function)(const Tensor&, int64_t)) {
  const Tensor& x = call[0];
  if (call.document.opset >= 13) return function(x, call.axis(-1));
  Shape shape = x.shape();
  shape.resize(call.axis(1));
  shape.push_back(product_of(x.shape(), call.axis(1), x.rank()));
  return reshape(function(reshape(x, shape), call.axis(1)), x.shape());
}

Tensor lp_normalization(const Call& call) {
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) throw bad_input("p has to be 1 or 2");
  const Tensor norm = (p == 1 ? l1_norm : l2_norm)(call[0], {call.axis(-1)});
  return call[0] / (norm + apply("equal", norm, scalar(norm, 0)));
}

// Each round adds what lies twice as far back.
Tensor cumulative_sum(const Call& call) {
  const int64_t axis = call[0].axis(call.integer(1));
  const int64_t direction = call.flag("reverse") ? -1 : 1;
  const auto shifted = [&](const Tensor& x, int64_t distance) {
    return pad_with_zeros(x, axis, direction * distance, -direction * distance);
  };
  Tensor y = call.flag("exclusive") ? shifted(call[0], 1) : call[0];
  for (int64_t distance = 1; distance < y.size(axis); distance *= 2) y = y + shifted(y, distance);
  return y;
}

// The first or last place of the largest element is the one with the highest rank among its equals.
Tensor place_of_largest(const Call& call, const Tensor& x) {
  const int64_t axis = call.axis(0);
  const int64_t size = x.size(axis);
  const bool takes_last = call.flag("select_last_index");
  std::vector<double> ranks(call.builder.spend(size));
  for (int64_t i = 0; i < size; ++i) ranks[i] = static_cast<double>(takes_last ? i + 1 : size - i);
  const Shape along = joined({size}, Shape(x.rank() - 1 - axis, 1));
  const Tensor is_largest = apply("equal", x, largest(x, {axis})).as(DataType::i64);
  const Tensor best = largest(is_largest * call.constant(along, ranks, DataType::i64), {axis});
  Shape shape = best.shape();
  if (!call.flag("keepdims", true)) shape.erase(shape.begin() + axis);
  return reshape(kept_exact(takes_last ? best + -1 : static_cast<double>(size) - best), shape);
}

}  // namespace

Operators reduction_operators() {
  using C = const Call&;
  const auto by = [](Reduction reduction) { return [=](C c) { return reduce(c, reduction); }; };
  return {
      {"ArgMax", [](C c) { return place_of_largest(c, c[0]); }},
      {"ArgMin", [](C c) { return place_of_largest(c, c[0] * -1); }},
      {"CumSum", cumulative_sum},
      {"GlobalAveragePool", [](C c) { return mean(c[0], axes_in(2, c[0].rank())); }},
      {"GlobalMaxPool", [](C c) { return largest(c[0], axes_in(2, c[0].rank())); }},
      {"LogSoftmax", [](C c) { return along_classes(c, log_softmax); }},
      {"LpNormalization", lp_normalization},
      {"ReduceL1", by(l1_norm)},
      {"ReduceL2", by(l2_norm)},
      {"ReduceLogSum", by(log_of_sum)},
      {"ReduceLogSumExp", by(log_sum_exp)},
      {"ReduceMax", by(largest)},
      {"ReduceMean", by(average)},
      {"ReduceMin", by(smallest)},
      {"ReduceProd", by(product)},
      {"ReduceSum", by(sum)},
      {"ReduceSumSquare", by(sum_of_squares)},
      {"Softmax", [](C c) { return along_classes(c, softmax); }},
  };
}

}  // namespace enginebench::onnx::importer

#include <algorithm>

#include "runtime/onnx/patterns/layer_norm.h"
#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

// Replaces the value under a view, whose layout then still holds.
Tensor with_value(const Tensor& x, const Op& op) {
  Builder& builder = *x.builder;
  const Value y = builder.add(op, {x.weight != nullptr ? builder.data_of(*x.weight) : x.value});
  return {.builder = &builder,
          .type = x.type,
          .layout = x.layout,
          .value = y,
          .is_batched = x.is_batched};
}

Tensor folded(Function function, const Frame& frame, double parameter) {
  std::vector<double> a = numbers_of(frame[0]);
  const std::vector<double> b = function.operand_count() > 1 ? numbers_of(frame[1]) : a;
  with_formula<DoubleMath>(function.row(), Formula::value, [&](auto formula) {
    for (size_t i = 0; i < a.size(); ++i)
      a[i] = formula(Operands<double>{a[i], b[i], 0, 0, parameter});
  });
  return frame.result(constant(*frame[0].builder, frame.outer(), {std::move(a)}, frame[0].type));
}

// The cheaper forms where b is one number.
std::optional<Tensor> with_number(std::string_view function, const Tensor& a, double b) {
  if (function == "add") return b == 0 ? a : apply("shift", a, b);
  if (function == "subtract") return with_number("add", a, -b);
  if (function == "multiply") return b == 1 ? a : apply("scale", a, b);
  // A quotient of whole numbers has to come out whole where it is.
  if (function == "divide" && b != 0 && (b != std::floor(b) || static_cast<float>(1 / b) == 1 / b))
    return with_number("multiply", a, 1 / b);
  if (function != "power") return std::nullopt;
  if (b == 1 || b == 2 || b == 3) return b == 1 ? a : b == 2 ? a * a : a * a * a;
  if (b == 0.5 || b == -0.5) return b > 0 ? apply("sqrt", a) : 1 / apply("sqrt", a);
  return std::nullopt;
}

// Whether in each axis of that shape, x is stored throughout or only repeated.
bool can_broadcast_to(const Tensor& x, const Shape& shape) {
  const std::optional<Layout> layout = reshaped(x.layout, shape);
  const auto is_mixed = [](const Factors& axis) {
    return std::ranges::any_of(axis, &Factor::repeats) &&
           !std::ranges::all_of(axis, &Factor::repeats);
  };
  // The first axis counts the examples too.
  return layout && std::ranges::none_of(*layout, is_mixed) &&
         (shape[0] == 1 || shape.size() == 1 || (*layout)[0][0].repeats() != x.is_batched);
}

// A shape in which the engine can broadcast the two. That of the later value comes first, as a
// reshape would keep the operation from being fused with the one that makes it.
std::optional<Shape> common_shape(const Frame& frame) {
  const size_t later = frame[1].value > frame[0].value ? 1 : 0;
  for (const size_t i : {later, 1 - later}) {
    const Tensor& x = frame[i];
    if (x.is_constant() || x.is_batched != frame.is_batched() || !is_contiguous(x.layout)) continue;
    Shape own = x.builder->shape(x.weight != nullptr ? x.builder->data_of(*x.weight) : x.value);
    if (can_broadcast_to(frame[1 - i], own)) return own;
  }
  Shape shape{1};
  std::optional<std::pair<bool, bool>> before;
  for (size_t axis = 0; axis < frame.outer().size(); ++axis) {
    const std::pair repeats{frame[0].layout[axis][0].repeats(), frame[1].layout[axis][0].repeats()};
    if (std::exchange(before, repeats) != repeats) shape.push_back(1);
    shape.back() *= frame.outer()[axis];
  }
  if (shape.size() == 1) shape.push_back(1);
  return shape.size() <= Strides::kMostAxes ? std::optional(shape) : std::nullopt;
}

Value broadcast_operand(const Tensor& x, const Shape& shape) {
  if (const auto number = uniform_number(x)) {
    const float value = std::isinf(*number) ? static_cast<float>(*number) : finite_float(*number);
    return x.builder->add(op::Constant{value}, {});
  }
  const Tensor stored = without_repeats(reshape(x, shape));
  Shape sizes = stored.shape();
  while (!x.is_batched && sizes.size() > 1 && sizes[0] == 1) sizes.erase(sizes.begin());
  return arrange(stored, sizes);
}

}  // namespace

double evaluate(Function function, double a, double b, double constant) {
  double y = 0;
  with_formula<DoubleMath>(function.row(), Formula::value, [&](auto formula) {
    y = formula(Operands<double>{a, b, 0, 0, constant});
  });
  return y;
}

Tensor apply(Function function, const Tensor& x, double constant) {
  if (x.is_constant()) return folded(function, Frame({x}, 0), constant);
  return with_origin(with_value(x, op::Elementwise{function, finite_float(constant)}),
                     {function.name(), {x}, constant});
}

Tensor apply(Function function, const Tensor& a, const Tensor& b) {
  const std::string_view name = function.name();
  const Shape shape = broadcast(a.shape(), b.shape());
  if (element_count(checked(shape)) == 0) return constant(*a.builder, shape, {}, a.type);
  if (a.is_constant() && b.is_constant()) return folded(function, Frame({a, b}, 0), 0);
  if (const auto number = uniform_number(b)) {
    if (const auto y = with_number(name, a, *number)) return expand(*y, shape);
  }
  if (uniform_number(a) && (name == "add" || name == "multiply")) return apply(function, b, a);
  if (const auto y = recognise_layer_norm(name, a, b)) return *y;

  const Frame frame({a, b}, 0);
  const std::optional<Shape> common = common_shape(frame);
  std::vector<Value> operands;
  for (const size_t i : {0, 1})
    operands.push_back(common ? broadcast_operand(frame[i], *common)
                              : arrange(frame[i], {1, frame[i].elements()}));
  return with_origin(frame.result(a.builder->add(op::Elementwise{function}, operands), {}),
                     {name, {a, b}});
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Shape shape = broadcast(condition.shape(), broadcast(a.shape(), b.shape()));
  if (const auto number = uniform_number(condition)) return expand(*number != 0 ? a : b, shape);
  const auto part = [&](const char* function, const Tensor& x) {
    return uniform_number(x) == 0.0 ? x : apply(function, x, condition);
  };
  return with_origin(expand(part("keep_where", a) + part("keep_unless", b), shape),
                     {"where", {condition, a, b}});
}

Tensor kept_exact(const Tensor& x) {
  return x.is_constant() ? x : with_value(with_value(x, op::ToInteger{}), op::ToFloat{});
}

Tensor dropout(const Tensor& x, double rate) {
  if (rate == 0 || x.is_constant()) return x;
  const op::Dropout op{static_cast<float>(rate), x.builder->new_dropout_stream()};
  // Each repeat needs a draw of its own, and a vector needs a second axis.
  const bool has_repeats = std::ranges::any_of(flattened(x.layout), &Factor::repeats);
  const Tensor rows = has_repeats || !x.is_batched ? made_contiguous(x) : x;
  return with_origin(with_value(rows, op), {"dropout", {x}, rate});
}

}  // namespace enginebench::onnx::importer

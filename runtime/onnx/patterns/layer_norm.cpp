#include "runtime/onnx/patterns/layer_norm.h"

#include <algorithm>

#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

// Its operands are x, then gamma and beta as far as they are known. Its constant is epsilon.
using Norm = Origin;

Axes with_axes_last(const Tensor& x, const Axes& axes) {
  Axes order = axes_in(0, x.rank());
  for (const int64_t axis : axes) std::erase(order, axis);
  return joined(order, axes);
}

Frame frame_of(const Norm& norm) {
  const Tensor& x = norm.operands[0];
  return {{transpose(x, with_axes_last(x, norm.axes))}, std::ssize(norm.axes)};
}

// Unset unless the parameter is the same everywhere but along the norm's axes.
std::optional<Tensor> along_axes(const Norm& norm, const Tensor& parameter) {
  const Tensor& x = norm.operands[0];
  if (parameter.is_batched || broadcast_shape(x.shape(), parameter.shape()) != x.shape())
    return std::nullopt;
  const Tensor all = transpose(expand(parameter, x.shape()), with_axes_last(x, norm.axes));
  const int64_t others = x.rank() - std::ssize(norm.axes);
  if (product_of(without_repeats(all).shape(), 0, others) != 1) return std::nullopt;
  return all.with_layout({all.layout.begin() + others, all.layout.end()});
}

Tensor add_norm(Norm norm) {
  const Tensor x = norm.operands[0];
  const Frame frame = frame_of(norm);
  Shape own;
  for (const int64_t axis : norm.axes) own.push_back(x.size(axis));
  const int64_t width = element_count(own);
  const auto parameter = [&](size_t i, double neutral) {
    return arrange(
        along_axes(norm, i < norm.operands.size() ? norm.operands[i] : scalar(x, neutral)).value(),
        {width});
  };
  const Value y = x.builder->add(
      op::LayerNorm{finite_float(norm.constant)},
      {arrange(frame[0], rows_shape(frame[0], width)), parameter(2, 0), parameter(1, 1)});
  const Tensor result = transpose(frame.result(y, own), inverse_of(with_axes_last(x, norm.axes)));
  norm.operation = "layer_norm";
  return with_origin(result, std::move(norm));
}

const Tensor* root_of_square(const Tensor& y) {
  const Origin* product = made_by(y, "multiply");
  return product != nullptr && product->operands[0].is_same(product->operands[1])
             ? product->operands.data()
             : nullptr;
}

bool is_mean_of(const Tensor& y, const Tensor& x, const Axes& axes) {
  const Origin* mean = made_by(y, "mean");
  return mean != nullptr && mean->axes == axes && mean->operands[0].is_same(x);
}

// x, if y is x less its mean.
const Tensor* before_centring(const Tensor& y, const Axes& axes) {
  const Origin* difference = made_by(y, "subtract");
  return difference != nullptr && is_mean_of(difference->operands[1], difference->operands[0], axes)
             ? difference->operands.data()
             : nullptr;
}

// The mean of centred squares, or the mean square less the squared mean.
std::optional<Norm> as_variance(const Tensor& y) {
  if (const Origin* most = made_by(y, "maximum"))
    return uniform_number(most->operands[1]) == 0.0 ? as_variance(most->operands[0]) : std::nullopt;
  const Origin* difference = made_by(y, "subtract");
  const Origin* mean = made_by(difference != nullptr ? difference->operands[0] : y, "mean");
  const Tensor* squared = mean != nullptr ? root_of_square(mean->operands[0]) : nullptr;
  if (squared == nullptr) return std::nullopt;
  const Tensor* x = before_centring(*squared, mean->axes);
  if (difference != nullptr) {
    const Tensor* centre = root_of_square(difference->operands[1]);
    if (centre == nullptr || !is_mean_of(*centre, *squared, mean->axes)) return std::nullopt;
    if (x == nullptr) x = squared;
  }
  return x != nullptr ? std::optional(Norm{{}, {*x}, 0, mean->axes}) : std::nullopt;
}

std::optional<Norm> as_deviation(const Tensor& y) {
  const Origin* root = made_by(y, "sqrt");
  const Origin* shift = root != nullptr ? made_by(root->operands[0], "shift") : nullptr;
  std::optional<Norm> norm = shift != nullptr ? as_variance(shift->operands[0]) : std::nullopt;
  if (!norm || !(static_cast<float>(shift->constant) > 0) ||
      !is_contiguous(frame_of(*norm)[0].layout))
    return std::nullopt;
  norm->constant = shift->constant;
  return norm;
}

std::optional<Norm> as_inverse_deviation(const Tensor& y) {
  const Origin* quotient = made_by(y, "divide");
  return quotient != nullptr && uniform_number(quotient->operands[0]) == 1.0
             ? as_deviation(quotient->operands[1])
             : std::nullopt;
}

// Keras multiplies the inverse deviation by gamma first.
std::optional<Norm> as_factor(const Tensor& y) {
  const Origin* product = made_by(y, "multiply");
  if (product == nullptr) return as_inverse_deviation(y);
  std::optional<Norm> norm = as_inverse_deviation(product->operands[0]);
  if (!norm || !along_axes(*norm, product->operands[1])) return std::nullopt;
  norm->operands.push_back(product->operands[1]);
  return norm;
}

std::optional<Norm> applied_to_centred(std::optional<Norm> norm, const Tensor& centred) {
  const Tensor* x = norm ? before_centring(centred, norm->axes) : nullptr;
  return x != nullptr && x->is_same(norm->operands[0]) ? norm : std::nullopt;
}

std::optional<Norm> with_parameter(std::optional<Norm> norm, const Tensor& parameter,
                                   size_t place) {
  if (!norm || norm->operands.size() > place || !along_axes(*norm, parameter)) return std::nullopt;
  norm->operands.resize(place, scalar(parameter, 1));
  norm->operands.push_back(parameter);
  return norm;
}

// x * factor + (beta - mean * factor), as TensorFlow has it.
std::optional<Norm> as_scale_and_offset(const Tensor& scaled, const Tensor& offset) {
  const Origin* first = made_by(scaled, "multiply");
  const Origin* difference = made_by(offset, "subtract");
  const Origin* second =
      difference != nullptr ? made_by(difference->operands[1], "multiply") : nullptr;
  if (first == nullptr || second == nullptr || !first->operands[1].is_same(second->operands[1]))
    return std::nullopt;
  const std::optional<Norm> norm = as_factor(first->operands[1]);
  return norm && first->operands[0].is_same(norm->operands[0]) &&
                 is_mean_of(second->operands[0], norm->operands[0], norm->axes)
             ? with_parameter(norm, difference->operands[0], 2)
             : std::nullopt;
}

std::optional<Norm> completed(std::string_view function, const Tensor& a, const Tensor& b) {
  const Origin* earlier = made_by(a, "layer_norm");
  if (function == "divide") return applied_to_centred(as_deviation(b), a);
  if (function == "multiply")
    return earlier != nullptr ? with_parameter(*earlier, b, 1)
                              : applied_to_centred(as_factor(b), a);
  if (function != "add") return std::nullopt;
  return earlier != nullptr ? with_parameter(*earlier, b, 2) : as_scale_and_offset(a, b);
}

}  // namespace

Tensor standardize(const Tensor& x, const Axes& axes, double epsilon) {
  const Tensor centred = x - mean(x, axes);
  return centred * (1 / apply("sqrt", mean(centred * centred, axes) + epsilon));
}

Tensor layer_norm(const Tensor& x, const Axes& axes, double epsilon) {
  return x.is_constant() || !(static_cast<float>(epsilon) > 0) ? standardize(x, axes, epsilon)
                                                               : add_norm({{}, {x}, epsilon, axes});
}

std::optional<Tensor> recognise_layer_norm(std::string_view function, const Tensor& a,
                                           const Tensor& b) {
  std::optional<Norm> norm = completed(function, a, b);
  if (!norm && function != "divide") norm = completed(function, b, a);
  return norm ? std::optional(add_norm(std::move(*norm))) : std::nullopt;
}

}  // namespace enginebench::onnx::importer

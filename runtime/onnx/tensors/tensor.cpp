#include "runtime/onnx/tensors/tensor.h"

#include <algorithm>

#include "runtime/onnx/tensors/builder.h"

namespace enginebench::onnx::importer {
namespace {

void append_elements(std::span<const Factor> factors, const double* from, std::vector<double>& to) {
  if (factors.empty()) return to.push_back(*from);
  for (int64_t i = 0; i < factors[0].size; ++i) {
    if (factors.size() == 1) {
      to.push_back(from[i * factors[0].stride]);
    } else {
      append_elements(factors.subspan(1), from + i * factors[0].stride, to);
    }
  }
}

}  // namespace

int64_t Tensor::axis(int64_t number) const {
  if (number < -rank() || number >= rank())
    throw bad_input("a tensor of shape {} has no axis {}", to_string(shape()), number);
  return number < 0 ? number + rank() : number;
}

Tensor Tensor::as(DataType other) const {
  Tensor copy = *this;
  copy.type = other;
  return copy;
}

Tensor Tensor::with_layout(Layout other) const {
  if (other == layout) return *this;
  return {builder, type, std::move(other), numbers, weight, value, is_batched};
}

bool Tensor::is_same(const Tensor& other) const {
  return numbers == other.numbers && weight == other.weight && value == other.value &&
         layout == other.layout;
}

Tensor with_origin(Tensor x, Origin origin) {
  if (!x.is_constant()) x.origin = x.builder->remember(std::move(origin));
  return x;
}

const Origin* made_by(const Tensor& x, std::string_view operation) {
  return x.origin != nullptr && x.origin->operation == operation ? x.origin : nullptr;
}

Shape checked(Shape shape) {
  constexpr size_t kMostAxes = 48;  // with those that the importer splits off
  constexpr double kMostElements = 0x1p40;
  double elements = 1;
  for (const int64_t size : shape)
    elements *= size < 0 ? 2 * kMostElements : std::max(static_cast<double>(size), 1.0);
  if (shape.size() > kMostAxes || elements > kMostElements)
    throw bad_input("no tensor can have the shape {}", to_string(shape));
  return shape;
}

Tensor constant(Builder& builder, const Shape& shape, Numbers numbers, DataType type) {
  if (type == DataType::f32) {
    for (double& number : numbers.values) number = static_cast<float>(number);
  }
  return {&builder, type, contiguous(checked(shape)),
          std::make_shared<Numbers>(std::move(numbers))};
}

Tensor scalar(const Tensor& like, double number) {
  return constant(*like.builder, {}, {{number}}, like.type);
}

std::vector<double> numbers_of(const Tensor& x) {
  std::vector<double> numbers;
  numbers.reserve(x.builder->spend(x.elements()));
  if (x.elements() > 0)
    append_elements(merged(flattened(x.layout)), x.numbers->values.data(), numbers);
  return numbers;
}

std::optional<double> uniform_number(const Tensor& x) {
  if (!x.is_constant() || x.elements() == 0) return std::nullopt;
  const std::vector<double>& values = x.numbers->values;
  const auto other = std::ranges::adjacent_find(values, std::not_equal_to<>());
  x.builder->spend((other - values.begin()) / 8);
  return other == values.end() ? std::optional(values[0]) : std::nullopt;
}

Tensor compacted(const Tensor& x) {
  if (x.elements() == 0) return x;
  const std::vector<double>& values = x.numbers->values;
  Layout layout = x.layout;
  for (Factors& axis : layout) {
    for (Factor& factor : axis) {
      const int64_t block = factor.size * factor.stride;
      auto first = values.begin();
      while (block > 0 && values.end() - first >= block &&
             std::equal(first + factor.stride, first + block, first))
        first += block;
      x.builder->spend((first - values.begin()) / 8);
      if (first == values.end()) factor.stride = 0;
    }
  }
  return x.with_layout(layout);
}

Tensor made_contiguous(const Tensor& x) {
  if (x.is_constant()) return constant(*x.builder, x.shape(), {numbers_of(x)}, x.type);
  Layout layout = x.layout;
  int64_t stride = 1;
  for (auto axis = layout.rbegin(); axis != layout.rend(); ++axis) {
    for (auto factor = axis->rbegin(); factor != axis->rend(); ++factor) {
      if (!factor->is_batch()) factor->stride = std::exchange(stride, stride * factor->size);
    }
  }
  return {.builder = x.builder,
          .type = x.type,
          .layout = layout,
          .value = arrange(x, {1, stride}),
          .is_batched = x.is_batched};
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  if (element_count(checked(shape)) != x.elements())
    throw bad_input("{} cannot be reshaped to {}", to_string(x.shape()), to_string(shape));
  const Tensor source = reshaped(x.layout, shape) ? x : made_contiguous(x);
  const std::optional<Layout> layout = reshaped(source.layout, shape);
  if (!layout) throw MixesExamples();
  return with_origin(source.with_layout(*layout), {"reshape", {x}});
}

Tensor transpose(const Tensor& x, const Axes& order) {
  if (!std::ranges::is_permutation(order, axes_in(0, x.rank())))
    throw bad_input("{} is no order of the axes of {}", to_string(order), to_string(x.shape()));
  Layout layout;
  for (const int64_t axis : order) layout.push_back(x.layout[axis]);
  return x.with_layout(layout);
}

Tensor move_axis(const Tensor& x, int64_t from, int64_t to) {
  Axes order = axes_in(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Tensor expand(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  Layout layout = x.layout;
  if (checked(shape).size() > layout.size())
    layout.insert(layout.begin(), shape.size() - layout.size(), {});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (layout[axis].empty() && shape[axis] != 1) layout[axis] = {{shape[axis], 0}};
  }
  if (shape_of(layout) != shape)
    throw bad_input("{} cannot be broadcast to {}", to_string(x.shape()), to_string(shape));
  return element_count(shape) == 0 ? constant(*x.builder, shape, {}, x.type)
                                   : x.with_layout(layout);
}

Tensor without_repeats(const Tensor& x) {
  Layout layout = x.layout;
  for (Factors& axis : layout) {
    if (std::ranges::all_of(axis, &Factor::repeats)) axis.clear();
  }
  return x.with_layout(layout);
}

}  // namespace enginebench::onnx::importer

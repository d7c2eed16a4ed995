// How views become values of the graph. Only here is data moved for the sake of its layout.
#include <algorithm>

#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/tensor.h"

namespace enginebench::onnx::importer {
namespace {

// The order of the value's own axes that gives those factors, if there is one.
std::optional<Axes> order_of_own_axes(const Shape& shape, const Factors& wanted) {
  const Layout own = contiguous(shape);
  Axes order;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) order.push_back(axis);
  }
  for (const Factor& whole : wanted) {
    int64_t covered = 1;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (own[axis].empty()) continue;
      const auto [size, stride] = own[axis][0];
      if (stride < whole.stride || stride * size > whole.stride * whole.size) continue;
      order.push_back(axis);
      covered *= size;
    }
    if (covered != whole.size) return std::nullopt;
  }
  return order[0] == 0 ? std::optional(order) : std::nullopt;
}

Value permuted(Builder& builder, Value x, const Factors& wanted) {
  if (wanted.size() <= 1) return x;
  if (const auto order = order_of_own_axes(builder.shape(x), wanted))
    return builder.transpose(x, *order);
  Factors stored = wanted;
  std::ranges::sort(stored, std::greater<>(), &Factor::stride);
  const auto place_of = [&](const Factor& factor) {
    return std::ranges::find(stored, factor) - stored.begin();
  };
  if (wanted.size() < Strides::kMostAxes) {
    Axes order{0};
    for (const Factor& factor : wanted) order.push_back(1 + place_of(factor));
    return builder.transpose(builder.reshape(x, joined({1}, sizes_of(stored))), order);
  }
  // They are too many for one transpose, so each takes its place in turn.
  for (int64_t done = 0; done < std::ssize(wanted); ++done) {
    const int64_t place = place_of(wanted[done]);
    if (place == done) continue;
    const Shape sizes = sizes_of(stored);
    x = builder.reshape(x, {1, product_of(sizes, 0, done), product_of(sizes, done, place),
                            sizes[place], product_of(sizes, place + 1, std::ssize(sizes))});
    x = builder.transpose(x, {0, 1, 3, 2, 4});
    std::rotate(stored.begin() + done, stored.begin() + place, stored.begin() + place + 1);
  }
  return x;
}

}  // namespace

Value arrange(const Tensor& x, const Shape& shape) {
  Builder& builder = *x.builder;
  if (x.is_constant()) return builder.constant(shape, {numbers_of(x), x.numbers->name});
  Factors all = flattened(x.layout);
  std::erase_if(all, std::mem_fn(&Factor::is_batch));
  Factors stored = all;
  std::erase_if(stored, std::mem_fn(&Factor::repeats));
  Value y =
      permuted(builder, x.weight != nullptr ? builder.data_of(*x.weight) : x.value, merged(stored));

  int64_t outer = 1;
  for (const Factor& factor : merged(all)) {
    if (factor.repeats()) {
      y = builder.reshape(y, {1, outer, 1, element_count(builder.shape(y)) / outer});
      y = builder.add(op::Gather{2, 1, std::vector<int32_t>(builder.spend(factor.size))}, {y});
    }
    outer *= factor.size;
  }
  return builder.reshape(y, shape);
}

Value arrange_batched(const Tensor& x, const Shape& shape) {
  if (x.is_batched) return arrange(x, shape);
  Builder& builder = *x.builder;
  const Value row = arrange(x, {1, element_count(shape)});
  return builder.reshape(builder.add(op::Elementwise{"add"}, {row, builder.batch_of_zeros()}),
                         shape);
}

Shape rows_shape(const Tensor& x, int64_t last) {
  if (x.value >= 0 && is_contiguous(x.layout)) {
    const Shape own = x.builder->shape(x.value);
    if (own.size() > 1 && own.back() == last) return own;
  }
  return x.elements() == last ? Shape{1, last} : Shape{1, x.elements() / last, last};
}

Value arrange_weights(const Tensor& x) {
  Builder& builder = *x.builder;
  const bool is_plain = is_contiguous(x.layout);
  if (x.weight != nullptr &&
      (is_plain || (x.rank() == 2 && is_contiguous(transpose(x, {1, 0}).layout)))) {
    if (const auto variable = builder.weights_of(*x.weight, x.shape(), !is_plain)) return *variable;
  }
  return builder.reorder(arrange(x, x.shape()), Role::weights);
}

}  // namespace enginebench::onnx::importer

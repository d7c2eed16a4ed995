// Operators that make constants, or that only change how a tensor is seen.
#include <algorithm>

#include "runtime/onnx/operators/call.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

template <typename Number>
Tensor list_constant(const Call& call, const std::vector<Number>& numbers) {
  return call.constant({std::ssize(numbers)}, {numbers.begin(), numbers.end()},
                       std::is_integral_v<Number> ? DataType::i64 : DataType::f32);
}

Tensor constant_node(const Call& call) {
  if (const auto one = call.find<float>("value_float"))
    return reshape(list_constant(call, std::vector{*one}), {});
  if (const auto one = call.find<int64_t>("value_int"))
    return reshape(list_constant(call, std::vector{*one}), {});
  if (const auto list = call.find<std::vector<float>>("value_floats"))
    return list_constant(call, *list);
  if (const auto list = call.find<Integers>("value_ints")) return list_constant(call, *list);
  return constant_of(call.builder, call.need<TensorProto>("value"));
}

Tensor constant_of_shape(const Call& call) {
  const auto value = call.find<TensorProto>("value").value_or(TensorProto::of_floats("", {}, {0}));
  return expand(reshape(constant_of(call.builder, value), {}), call.integers(0));
}

Tensor shape_node(const Call& call) {
  const Shape shape = call[0].shape();
  const int64_t rank = call[0].rank();
  const auto place = [&](int64_t axis) {
    return shape.begin() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const auto first = place(call.integer("start", 0));
  return list_constant(call, Shape(first, std::max(first, place(call.integer("end", rank)))));
}

Tensor range(const Call& call) {
  const double first = call.number(0);
  const double step = call.number(2);
  const double count = std::max(std::ceil((call.number(1) - first) / step), 0.0);
  if (!(count < 0x1p40)) throw bad_input("it has no end");
  std::vector<double> numbers(call.builder.spend(static_cast<int64_t>(count)));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = first + static_cast<double>(i) * step;
  return call.constant({std::ssize(numbers)}, numbers, call[0].type);
}

Tensor reshape_node(const Call& call) {
  const Tensor& x = call[0];
  Shape shape = call.integers(1);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !call.flag("allowzero")) shape[axis] = x.size(x.axis(axis));
  }
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = x.elements() / std::max<int64_t>(element_count(checked(shape)), 1);
  }
  return reshape(x, shape);
}

Tensor flatten(const Call& call) {
  const Tensor& x = call[0];
  const int64_t axis = call.integer("axis", 1) == x.rank() ? x.rank() : call.axis(1);
  return reshape(x, {product_of(x.shape(), 0, axis), product_of(x.shape(), axis, x.rank())});
}

Tensor squeeze(const Call& call) {
  const Tensor& x = call[0];
  const std::optional<Integers> named = call.list(1, "axes");
  const Axes axes = call.axes_of(named.value_or(Integers()));
  Shape shape;
  for (const int64_t axis : axes_in(0, x.rank())) {
    if (named ? std::ranges::count(axes, axis) == 0 : x.size(axis) != 1)
      shape.push_back(x.size(axis));
  }
  return reshape(x, shape);
}

Tensor unsqueeze(const Call& call) {
  Axes axes = call.list(1, "axes").value_or(Integers());
  Shape shape = call[0].shape();
  const int64_t rank = std::ssize(shape) + std::ssize(checked(Shape(axes.size(), 1)));
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  for (const int64_t axis : axes) {
    if (axis < 0 || axis > std::ssize(shape)) throw bad_input("it cannot add an axis {}", axis);
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(call[0], shape);
}

Tensor transpose_node(const Call& call) {
  Axes reversed = axes_in(0, call[0].rank());
  std::ranges::reverse(reversed);
  return transpose(call[0], call.find<Integers>("perm").value_or(reversed));
}

Tensor tile(const Call& call) {
  const Tensor& x = call[0];
  const Integers counts = call.integers(1);
  if (std::ssize(counts) != x.rank()) throw bad_input("it needs a count for each axis");
  Shape once;
  Shape repeated;
  for (const int64_t axis : axes_in(0, x.rank())) {
    once.insert(once.end(), {1, x.size(axis)});
    repeated.insert(repeated.end(), {counts[axis], x.size(axis)});
  }
  const Tensor y = expand(reshape(x, once), repeated);
  Shape shape;
  for (const int64_t axis : axes_in(0, x.rank())) shape.push_back(counts[axis] * x.size(axis));
  return reshape(y, shape);
}

// The batch, channels, height and width of the input, and the side of a block.
std::array<int64_t, 5> block_sizes(const Call& call) {
  const Shape shape = call[0].shape();
  const int64_t block = call.integer("blocksize", 0);
  if (shape.size() != 4 || block < 1 || block > 1024)
    throw bad_input("it needs images and a blocksize from 1 to 1024");
  return {shape[0], shape[1], shape[2], shape[3], block};
}

Tensor depth_to_space(const Call& call) {
  const auto [n, channels, h, w, b] = block_sizes(call);
  const int64_t c = channels / (b * b);
  return reshape(call.choice("mode", {"DCR", "CRD"}) == "DCR"
                     ? transpose(reshape(call[0], {n, b, b, c, h, w}), {0, 3, 4, 1, 5, 2})
                     : transpose(reshape(call[0], {n, c, b, b, h, w}), {0, 1, 4, 2, 5, 3}),
                 {n, c, h * b, w * b});
}

Tensor space_to_depth(const Call& call) {
  const auto [n, c, h, w, b] = block_sizes(call);
  return reshape(transpose(reshape(call[0], {n, c, h / b, b, w / b, b}), {0, 3, 5, 1, 2, 4}),
                 {n, c * b * b, h / b, w / b});
}

Outputs identity(const Call& call) {
  Outputs outputs{Sequence()};
  if (call.has(0)) outputs.operands.push_back(*call.inputs[0]);
  return outputs;
}

}  // namespace

Operators shape_operators() {
  using C = const Call&;
  return {
      {"Constant", constant_node},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Expand", [](C c) { return expand(c[0], broadcast(c[0].shape(), c.integers(1))); }},
      {"Flatten", flatten},
      {"Identity", identity},
      {"Range", range},
      {"Reshape", reshape_node},
      {"Shape", shape_node},
      {"Size", [](C c) { return reshape(list_constant(c, Shape{c[0].elements()}), {}); }},
      {"SpaceToDepth", space_to_depth},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose_node},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace enginebench::onnx::importer

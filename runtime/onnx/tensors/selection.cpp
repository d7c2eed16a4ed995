#include <algorithm>

#include "runtime/onnx/tensors/algebra.h"
#include "runtime/onnx/tensors/builder.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

bool is_range(const op::Gather& map) {
  const auto breaks = [](int32_t a, int32_t b) { return b != a + 1; };
  return map.taps == 1 && map.weights.empty() && map.indices[0] >= 0 &&
         std::ranges::adjacent_find(map.indices, breaks) == map.indices.end();
}

Tensor taken_from_constant(const Frame& frame, const op::Gather& map) {
  const Tensor& x = frame[0];
  const std::vector<double> from = numbers_of(x);
  const int64_t rows = element_count(frame.outer());
  const int64_t taps = std::ssize(map.indices);
  const int64_t width = x.shape().back();
  std::vector<double> to(x.builder->spend(element_count({rows, taps})) / map.taps);
  for (int64_t i = 0; i < rows * taps; ++i) {
    const int32_t index = map.indices[i % taps];
    if (index >= 0)
      to[i / map.taps] +=
          from[i / taps * width + index] * (map.weights.empty() ? 1 : map.weights[i % taps]);
  }
  return constant(*x.builder, joined(frame.outer(), {taps / map.taps}), {std::move(to)}, x.type);
}

// Operands of a frame with one own axis, which stays where the leader has it in memory.
class AxisInPlace {
 public:
  explicit AxisInPlace(const Frame& frame)
      : frame_(frame),
        place_(frame.axes_before_own(frame.leader())),
        inner_(product_of(frame.outer(), place_, std::ssize(frame.outer()))) {}

  int64_t inner() const { return inner_; }
  Tensor operand(size_t i) const { return move_axis(frame_[i], -1, place_); }
  // The axis is part of the last one of this shape.
  Shape rows(size_t i) const { return rows_shape(operand(i), frame_[i].shape().back() * inner_); }

  Tensor result(Value y, int64_t size) const {
    Shape shape = frame_.outer();
    shape.insert(shape.begin() + place_, size);
    // What follows is most often done to each token.
    Builder& builder = *frame_[0].builder;
    if (builder.shape(y) == Shape{1, size * inner_} && inner_ > 1)
      y = builder.reshape(y, {1, size, inner_});
    return frame_.result(move_axis(frame_.view(y, shape), place_, -1));
  }

 private:
  const Frame& frame_;
  int64_t place_;
  int64_t inner_;
};

// A shape for x that has the axis on its own, and its number in that.
std::pair<Shape, int64_t> shape_with_axis(const Tensor& x, int64_t size, int64_t inner) {
  if (x.value >= 0 && is_contiguous(x.layout)) {
    const Shape own = x.builder->shape(x.value);
    for (int64_t axis = 1; axis < std::ssize(own); ++axis) {
      if (own[axis] == size && product_of(own, axis + 1, std::ssize(own)) == inner)
        return {own, axis};
    }
  }
  return {{1, x.elements() / size / inner, size, inner}, 2};
}

// Where the file has its batch written in, indices may count through the examples, as long as each
// example picks the same of its own elements. The axis is the first of both.
Tensor gather_within_examples(const Tensor& x, const Tensor& indices) {
  const int64_t batch = x.builder->file_batch();
  const int64_t each = x.size(0) / batch;
  if (!x.layout[0][0].is_batch()) throw MixesExamples();
  if (indices.rank() == 0 || indices.size(0) % batch != 0) throw MixesExamples(true);
  std::vector<double> starts(batch);
  for (int64_t i = 0; i < batch; ++i) starts[i] = static_cast<double>(i * each);
  const Tensor own = compacted(reshape(indices, {batch, indices.elements() / batch}) -
                               constant(*x.builder, {batch, 1}, {starts}, indices.type));
  if (without_repeats(own).size(0) != 1) throw MixesExamples(true);
  const Shape shape = x.shape();
  const Shape rest(shape.begin() + 1, shape.end());
  return reshape(gather(reshape(x, joined({batch, each}, rest)), 1, slice(own, 0, 0, 1)),
                 joined(indices.shape(), rest));
}

// x has the axis first. The result has the axes of the indices in its place.
Tensor gather_rows(const Tensor& x, const Tensor& indices) {
  const Shape shape = x.shape();
  const Shape rest(shape.begin() + 1, shape.end());
  const bool spans_examples = std::ranges::any_of(x.layout[0], &Factor::is_batch);
  if (!indices.is_constant() && spans_examples) throw MixesExamples();
  if (!indices.is_constant() && x.is_batched) {
    // As when a model picks the last token of each text.
    constexpr int64_t kMostChoices = int64_t{1} << 24;
    if (element_count({indices.elements(), x.elements()}) > kMostChoices)
      throw bad_input("it has too many indices that depend on the input");
    const Tensor is_picked =
        reshape(one_hot(indices, shape[0]),
                joined(joined(indices.shape(), {shape[0]}), Shape(rest.size(), 1)));
    return reshape(sum(apply("keep_where", x, is_picked), {indices.rank()}),
                   joined(indices.shape(), rest));
  }
  if (!indices.is_constant()) {
    const Frame frame({indices}, 0);
    Builder& builder = *x.builder;
    const Value ids = builder.to_integers(arrange(frame[0], {1, frame[0].elements()}));
    const Value table = arrange_weights(reshape(x, {shape[0], element_count(rest)}));
    return frame.result(builder.add(op::Embedding{}, {ids, table}), rest).as(x.type);
  }
  if (spans_examples) return gather_within_examples(x, indices);
  const Tensor distinct = without_repeats(compacted(from_start(indices, shape[0])));
  const std::vector<double> rows = numbers_of(distinct);
  const op::Gather map{0, 1, {rows.begin(), rows.end()}};
  return expand(reshape(take(x, 0, map), joined(distinct.shape(), rest)),
                joined(indices.shape(), rest));
}

}  // namespace

Tensor take(const Tensor& x, int64_t axis, op::Gather map) {
  Builder& builder = *x.builder;
  const int64_t size = x.size(axis);
  const int64_t count = std::ssize(map.indices) / map.taps;
  if (size > INT32_MAX) throw bad_input("an axis of {} is too long to index", size);
  if (count == 0 || x.elements() == 0) {
    Shape shape = x.shape();
    shape[axis] = count;
    return expand(scalar(x, 0), shape);
  }
  if (is_range(map) && count == size) return x;
  const Frame frame({move_axis(x, axis, -1)}, 1);
  if (x.is_constant()) return move_axis(frame.result(taken_from_constant(frame, map)), -1, axis);

  const AxisInPlace along(frame);
  Value y = 0;
  if (is_range(map)) {
    y = builder.add(op::Slice{map.indices[0] * along.inner(), count * along.inner()},
                    {arrange(along.operand(0), along.rows(0))});
  } else {
    const auto [shape, number] = shape_with_axis(along.operand(0), size, along.inner());
    map.axis = number;
    y = builder.add(std::move(map), {arrange(along.operand(0), shape)});
  }
  return move_axis(along.result(y, count), -1, axis);
}

Tensor slice(const Tensor& x, int64_t axis, int64_t first, int64_t count, int64_t step) {
  if (first == 0 && step == 1 && count == x.size(axis)) return x;
  op::Gather map{};
  map.indices.reserve(x.builder->spend(count));
  for (int64_t i = 0; i < count; ++i) map.indices.push_back(static_cast<int32_t>(first + i * step));
  return take(x, axis, std::move(map));
}

Tensor from_start(const Tensor& indices, int64_t size) {
  const auto end = static_cast<double>(size);
  if (size > INT32_MAX) throw bad_input("an axis of {} is too long to index", size);
  if (indices.is_constant()) {
    const std::vector<double> numbers = numbers_of(without_repeats(indices));
    for (const double index : numbers) {
      if (!(index >= -end && index < end) || index != std::floor(index))
        throw bad_input("{} is no index for an axis of {}", index, size);
    }
    if (numbers.empty() || std::ranges::min(numbers) >= 0) return indices;
  }
  return indices + apply("less", indices, scalar(indices, 0)) * end;
}

Tensor one_hot(const Tensor& indices, int64_t size) {
  const Axes all = axes_in(0, indices.builder->spend(size));
  return apply("equal", reshape(from_start(indices, size), joined(indices.shape(), {1})),
               constant(*indices.builder, {size}, {{all.begin(), all.end()}}, DataType::i64));
}

Tensor gather(const Tensor& x, int64_t axis, const Tensor& indices) {
  const Tensor y = gather_rows(move_axis(x, axis, 0), indices);
  const int64_t added = indices.rank();
  return transpose(y, joined(joined(axes_in(added, added + axis), axes_in(0, added)),
                             axes_in(added + axis, y.rank())));
}

Tensor concat(std::vector<Tensor> parts, int64_t axis) {
  const Tensor first = parts.at(0);
  std::erase_if(parts, [](const Tensor& part) { return part.elements() == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  Builder& builder = *first.builder;
  int64_t size = 0;
  for (Tensor& part : parts) {
    part = move_axis(part, axis, -1);
    size += part.shape().back();
    const Shape own = part.shape();
    const Shape wanted = parts[0].shape();
    if (!std::equal(own.begin(), own.end() - 1, wanted.begin(), wanted.end() - 1))
      throw bad_input("its inputs differ in more than the axis that it joins");
  }
  const Frame frame(parts, 1);
  if (frame[frame.leader()].is_constant()) {
    const int64_t rows = element_count(frame.outer());
    std::vector<double> all(builder.spend(element_count({rows, size})));
    int64_t start = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const std::vector<double> numbers = numbers_of(frame[i]);
      const int64_t width = frame[i].shape().back();
      for (int64_t row = 0; row < rows; ++row)
        std::copy_n(&numbers[row * width], width, &all[row * size + start]);
      start += width;
    }
    const Tensor y = constant(builder, joined(frame.outer(), {size}), {std::move(all)}, first.type);
    return move_axis(frame.result(y), -1, axis);
  }
  const AxisInPlace along(frame);
  Shape shape = along.rows(frame.leader());
  std::vector<Value> values;
  for (size_t i = 0; i < parts.size(); ++i) {
    shape.back() = frame[i].shape().back() * along.inner();
    values.push_back(frame.is_batched() ? arrange_batched(along.operand(i), shape)
                                        : arrange(along.operand(i), shape));
  }
  return move_axis(along.result(builder.add(op::Concat{}, values), size), -1, axis);
}

}  // namespace enginebench::onnx::importer

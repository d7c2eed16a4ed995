// Operators that pick, pad, split or join.
#include <algorithm>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

Tensor slice_node(const Call& call) {
  const Integers starts = call.integers(1);
  const Integers ends = call.integers(2);
  const Axes axes = call.axes_of(call.has(3) ? call.integers(3) : axes_in(0, std::ssize(starts)));
  const Integers steps = call.has(4) ? call.integers(4) : Integers(starts.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size() ||
      std::ranges::count(steps, 0) > 0)
    throw bad_input("it needs a start, an end and a step other than 0 for each axis");
  Tensor y = call[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = y.size(axes[i]);
    if (size == 0) continue;
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const auto place = [&](int64_t index, int64_t least) {
      return std::clamp(index < 0 ? index + size : index, least, size - back);
    };
    const int64_t first = place(starts[i], 0);
    const int64_t distance = (place(ends[i], -back) - first) * (1 - 2 * back);
    y = slice(y, axes[i], first, ceil_div(std::max<int64_t>(distance, 0), std::abs(steps[i])),
              steps[i]);
  }
  return y;
}

Sequence pieces_of(const Tensor& x, int64_t axis, const Integers& sizes) {
  constexpr size_t kMostPieces = 4096;
  Sequence pieces;
  int64_t first = 0;
  for (const int64_t size : sizes) {
    if (size < 0 || first + size > x.size(axis) || sizes.size() > kMostPieces)
      throw bad_input("its parts do not fit an axis of {}, or are too many", x.size(axis));
    pieces.push_back(slice(x, axis, first, size));
    first += size;
  }
  return pieces;
}

// The last may be shorter.
Integers equal_sizes(const Call& call, int64_t total, int64_t each) {
  if (each < 1) throw bad_input("its parts are empty");
  Integers sizes(call.builder.spend(total / each), each);
  if (total % each != 0) sizes.push_back(total % each);
  return sizes;
}

Sequence split(const Call& call) {
  const int64_t axis = call.axis(0);
  const int64_t total = call[0].size(axis);
  const int64_t count = std::max<int64_t>(std::ssize(call.node.outputs), 1);
  const std::optional<Integers> sizes = call.list(1, "split");
  return pieces_of(call[0], axis,
                   sizes ? *sizes : equal_sizes(call, total, ceil_div(total, count)));
}

Outputs as_one_output(Sequence sequence) {
  Outputs outputs{Sequence()};
  outputs.operands.emplace_back(std::move(sequence));
  return outputs;
}

Outputs split_to_sequence(const Call& call) {
  const int64_t axis = call.axis(0);
  Sequence pieces =
      pieces_of(call[0], axis,
                call.has(1) && call[1].rank() > 0
                    ? call.integers(1)
                    : equal_sizes(call, call[0].size(axis), call.has(1) ? call.integer(1) : 1));
  Shape shape = call[0].shape();
  shape.erase(shape.begin() + axis);
  if (!call.has(1) && !call.flag("keepdims", true)) {
    for (Tensor& piece : pieces) piece = reshape(piece, shape);
  }
  return as_one_output(std::move(pieces));
}

Tensor sequence_at(const Call& call) {
  const Sequence& sequence = call.sequence(0);
  const int64_t place = call.integer(1) + (call.integer(1) < 0 ? std::ssize(sequence) : 0);
  if (place < 0 || place >= std::ssize(sequence)) throw bad_input("its sequence is too short");
  return sequence[place];
}

// Counts along one axis of that shape, and has a size of 1 in the others.
Tensor positions_along(const Call& call, const Shape& shape, int64_t axis) {
  const Axes positions = axes_in(0, call.builder.spend(shape[axis]));
  return call.constant(joined({shape[axis]}, Shape(shape.size() - 1 - axis, 1)),
                       {positions.begin(), positions.end()}, DataType::i64);
}

// Takes an index for each of the first axes of x, and gives the place if those were one axis.
Tensor flat_places(const Tensor& x, const Sequence& indices, const Shape& shape) {
  Tensor places = scalar(x, 0).as(DataType::i64);
  for (int64_t axis = 0; const Tensor& index : indices) {
    const int64_t size = x.size(axis++);
    places = places * static_cast<double>(size) + from_start(index, size);
  }
  return expand(places, shape);
}

Tensor with_first_axes_merged(const Tensor& x, int64_t axes) {
  const Shape shape = x.shape();
  return reshape(x, joined({product_of(shape, 0, axes)}, {shape.begin() + axes, shape.end()}));
}

// The indices of GatherND and ScatterND, as places in that many axes of the data.
std::pair<Tensor, int64_t> places_of_tuples(const Call& call, int64_t batch_axes) {
  const Tensor& tuples = call[1];
  const int64_t last = tuples.axis(-1);
  Shape shape = tuples.shape();
  shape.pop_back();
  if (batch_axes < 0 || batch_axes > last || batch_axes + tuples.size(last) > call[0].rank())
    throw bad_input("its indices do not fit its data");
  Sequence indices;
  for (const int64_t axis : axes_in(0, batch_axes))
    indices.push_back(positions_along(call, shape, axis));
  for (const int64_t i : axes_in(0, tuples.size(last)))
    indices.push_back(reshape(slice(tuples, last, i, 1), shape));
  return {flat_places(call[0], indices, shape), std::ssize(indices)};
}

Tensor gather_nd(const Call& call) {
  const auto [places, axes] = places_of_tuples(call, call.integer("batch_dims", 0));
  return gather(with_first_axes_merged(call[0], axes), 0, places);
}

Tensor gather_elements(const Call& call) {
  const Tensor& x = call[0];
  const Shape shape = call[1].shape();
  if (call[1].rank() != x.rank()) throw bad_input("its indices do not fit its data");
  if (const auto number = uniform_number(x)) return expand(scalar(x, *number), shape);
  Sequence indices;
  for (const int64_t axis : axes_in(0, x.rank()))
    indices.push_back(axis == call.axis(0) ? call[1] : positions_along(call, shape, axis));
  return gather(with_first_axes_merged(x, x.rank()), 0, flat_places(x, indices, shape));
}

// Each row of the result is picked from the data and the updates, laid end to end.
Tensor scatter_nd(const Call& call) {
  if (call.find<std::string>("reduction").value_or("none") != "none")
    throw bad_input("a reduction is not supported");
  call.known(1);
  const auto [places, axes] = places_of_tuples(call, 0);
  const Tensor data = with_first_axes_merged(call[0], axes);
  Shape shape = data.shape();
  const int64_t rows = std::exchange(shape[0], places.elements());
  const Tensor updates = reshape(call[2], shape);
  const Axes own = axes_in(0, call.builder.spend(rows));
  op::Gather map{0, 1, {own.begin(), own.end()}};
  int64_t next = rows;
  for (const double place : numbers_of(places))
    map.indices[static_cast<size_t>(place)] = static_cast<int32_t>(next++);
  return reshape(take(concat({data, updates}, 0), 0, std::move(map)), call[0].shape());
}

Tensor padded(const Tensor& x, int64_t axis, int64_t before, int64_t after,
              const std::string& mode) {
  if (before == 0 && after == 0) return x;
  const int64_t size = x.size(axis);
  if (size + before + after < 0 || (size == 0 && mode != "constant"))
    throw bad_input("its padding does not fit an axis of {}", size);
  const int64_t period = mode == "wrap" ? size : std::max<int64_t>(2 * size - 2, 1);
  op::Gather map{};
  map.indices.reserve(x.builder->spend(before + size + after));
  for (int64_t i = -before; i < size + after; ++i) {
    const int64_t turned = (i % period + period) % period;
    const int64_t source = i >= 0 && i < size   ? i
                           : mode == "constant" ? -1
                           : mode == "edge"     ? std::clamp<int64_t>(i, 0, size - 1)
                           : turned < size      ? turned
                                                : period - turned;
    map.indices.push_back(static_cast<int32_t>(source));
  }
  return take(x, axis, std::move(map));
}

Tensor pad(const Call& call) {
  const Tensor& x = call[0];
  const std::string mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Integers amounts = call.integers(1);
  const Axes axes = call.has(3) ? call.axes_of(call.integers(3)) : axes_in(0, x.rank());
  if (amounts.size() != 2 * axes.size()) throw bad_input("it needs two amounts for each axis");
  Tensor y = x;
  Tensor inside = expand(scalar(x, 1), x.shape());
  const bool adds_zeros = mode == "constant" && (!call.has(2) || uniform_number(call[2]) == 0.0);
  for (size_t i = 0; i < axes.size(); ++i) {
    y = padded(y, axes[i], amounts[i], amounts[axes.size() + i], mode);
    if (!adds_zeros) inside = padded(inside, axes[i], amounts[i], amounts[axes.size() + i], mode);
  }
  if (!adds_zeros) return mode == "constant" ? where(inside, y, call[2]) : y;
  // A convolution that follows takes the padding over.
  return call.has(3) || y.is_same(x) ? y : with_origin(y, {"pad", {x}, 0, amounts});
}

Tensor non_zero(const Call& call) {
  const std::vector<double> numbers = numbers_of(call.known(0));
  const Shape shape = call[0].shape();
  std::vector<double> indices;
  int64_t stride = std::ssize(numbers);
  for (const int64_t size : shape) {
    stride /= std::max<int64_t>(size, 1);
    call.builder.spend(std::ssize(numbers));
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      const int64_t index = i / stride % size;
      if (numbers[i] != 0) indices.push_back(static_cast<double>(index));
    }
  }
  const int64_t count = std::ssize(numbers) - std::ranges::count(numbers, 0);
  return call.constant({std::ssize(shape), count}, std::move(indices), DataType::i64);
}

Tensor one_hot_node(const Call& call) {
  const int64_t depth = call.integer(1);
  if (depth < 1 || call[2].shape() != Shape{2}) throw bad_input("it needs a depth and two values");
  const Tensor is_hot = one_hot(cast(call[0], DataType::i64), depth);
  const Tensor y = where(is_hot, slice(call[2], 0, 1, 1), slice(call[2], 0, 0, 1));
  return move_axis(y.as(call[2].type), -1, call.integer("axis", -1));
}

Tensor triangle(const Call& call) {
  const Tensor& x = call[0];
  const int64_t rows = x.size(x.axis(-2));
  const int64_t columns = x.size(x.axis(-1));
  const int64_t diagonal = call.has(1) ? call.integer(1) : 0;
  const bool is_upper = call.flag("upper", true);
  std::vector<double> kept(call.builder.spend(rows * columns));
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t above = i % columns - i / columns - diagonal;
    kept[i] = (is_upper ? above >= 0 : above <= 0) ? 1 : 0;
  }
  return apply("keep_where", x, call.constant({rows, columns}, std::move(kept), DataType::boolean));
}

}  // namespace

Tensor pad_with_zeros(const Tensor& x, int64_t axis, int64_t before, int64_t after) {
  return padded(x, axis, before, after, "constant");
}

Operators indexing_operators() {
  using C = const Call&;
  return {
      {"Concat", [](C c) { return concat(c.all(), c.axis(0)); }},
      {"Gather", [](C c) { return gather(c[0], c.axis(0), c[1]); }},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"NonZero", non_zero},
      {"OneHot", one_hot_node},
      {"Pad", pad},
      {"ScatterND", scatter_nd},
      {"SequenceAt", sequence_at},
      {"Slice", slice_node},
      {"Split", split},
      {"SplitToSequence", split_to_sequence},
      {"Trilu", triangle},
  };
}

}  // namespace enginebench::onnx::importer

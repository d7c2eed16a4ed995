#include "core/graph/broadcast.h"

#include <algorithm>

#include "core/graph/tensor_type.h"

namespace enginebench {
namespace {

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

// Axes come from the innermost on.
void add_outer_axis(Strides& strides, int64_t extent, int64_t stride) {
  if (extent == 1) return;
  int last = strides.axes - 1;
  if (strides.extents[last] > 1 && stride == strides.extents[last] * strides.of_axis[last]) {
    strides.extents[last] *= extent;
    return;
  }
  if (strides.extents[last] > 1) last = strides.axes++;
  strides.extents[last] = extent;
  strides.of_axis[last] = stride;
}

}  // namespace

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  const size_t rank = std::max(a.size(), b.size());
  Shape result = with_rank(a, rank);
  const Shape other = with_rank(b, rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != result[axis]) return std::nullopt;
  }
  return result;
}

Strides Strides::of(const Shape& operand, const Shape& result, int64_t pixel_stride) {
  const Shape own = with_rank(operand, result.size());
  Strides strides;
  int64_t next_step = 1;
  for (size_t axis = result.size(); axis-- > 0;) {
    add_outer_axis(strides, result[axis], own[axis] == 1 ? 0 : next_step);
    next_step *= axis + 1 == result.size() && pixel_stride > 0 ? pixel_stride : own[axis];
  }
  return strides;
}

Strides Strides::of_transposed(const Shape& operand, const std::vector<int64_t>& order) {
  Strides strides;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
    add_outer_axis(strides, operand[*axis],
                   element_count({operand.begin() + *axis + 1, operand.end()}));
  return strides;
}

Shape after_one_sum(const Shape& from, const Shape& to) {
  const Shape goal = with_rank(to, from.size());
  Shape left = from;
  auto [size, wanted] = std::ranges::mismatch(left, goal);
  for (; size != left.end() && *wanted == 1; ++wanted) *size++ = 1;
  return left == goal ? to : left;
}

SummedAxes::SummedAxes(const Shape& from, const Shape& to)
    : count(element_count(from) / element_count(to)) {
  const Shape goal = with_rank(to, from.size());
  for (size_t axis = 0; count > 1 && from[axis] == goal[axis]; ++axis) outer *= from[axis];
  inner = element_count(to) / outer;
}

}  // namespace enginebench

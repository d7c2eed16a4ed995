#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Broadcasting as in NumPy: shapes are aligned at their last axis, and a size of 1 is repeated.
// nvcc compiles this header too, as C++17.
namespace enginebench {

// Images are [batch, height, width, channel]. Weights are [out, in] or [out, in, height, width].
using Shape = std::vector<int64_t>;

// Nothing, if the two do not fit each other.
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);

// Where an operand has each element of a result. Axes that can be walked as one have been merged,
// and the innermost comes first.
struct Strides {
  static constexpr int kMostAxes = 6;

  // `pixel_stride` is the distance between the operand's rows along its last axis, if it has gaps.
  static Strides of(const Shape& operand, const Shape& result, int64_t pixel_stride = 0);

  // For a result whose axes are the operand's in that order.
  static Strides of_transposed(const Shape& operand, const std::vector<int64_t>& order);

  constexpr bool is_contiguous() const { return axes == 1 && of_axis[0] == 1; }
  constexpr int64_t offset(int64_t index) const {
    int64_t offset = 0;
    int axis = 0;
    for (; axis < axes - 1; ++axis) {
      offset += index % extents[axis] * of_axis[axis];
      index /= extents[axis];
    }
    return offset + index * of_axis[axis];
  }

  int axes = 1;
  int64_t extents[kMostAxes] = {1};
  int64_t of_axis[kMostAxes] = {1};
};

// What is left of `from` once its first run of axes that `to` repeats has been summed.
Shape after_one_sum(const Shape& from, const Shape& to);

// Such a sum, as one over the middle of three axes.
struct SummedAxes {
  SummedAxes(const Shape& from, const Shape& to);

  int64_t outer = 1;
  int64_t count;
  int64_t inner;
};

}  // namespace enginebench

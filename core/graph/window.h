#pragma once

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"

namespace enginebench {

// How a kernel slides along one axis of an image.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t dilation = 1;  // the distance between taps

  int64_t span() const { return (size - 1) * dilation + 1; }
  bool fits(int64_t input) const { return input + pad_before + pad_after >= span(); }
  int64_t output_extent(int64_t input) const {
    return (input + pad_before + pad_after - span()) / stride + 1;
  }
  // The input position under a tap; it lies outside the image where there is padding.
  int64_t source(int64_t output, int64_t tap) const {
    return output * stride - pad_before + tap * dilation;
  }
  // Whether the taps are neighbours, and every position has one over the image.
  bool is_compact() const { return dilation == 1 && pad_before < size && pad_after < size; }
  bool operator==(const WindowAxis&) const = default;
};

// Splits the padding as TensorFlow does: an odd element goes after.
inline WindowAxis padded_axis(int64_t size, int64_t stride, int64_t padding) {
  return {size, stride, padding / 2, padding - padding / 2};
}

// Pads so that the output has an element for each stride of the input.
inline WindowAxis same_axis(int64_t extent, int64_t size, int64_t stride) {
  const int64_t covered = (ceil_div(extent, stride) - 1) * stride + size;
  return padded_axis(size, stride, std::max<int64_t>(covered - extent, 0));
}

struct Window {
  WindowAxis height;
  WindowAxis width;

  int64_t taps() const { return height.size * width.size; }
  bool is_compact() const { return height.is_compact() && width.is_compact(); }
  // Whether it is the whole of an image of that size.
  bool covers(int64_t rows, int64_t columns) const {
    return height == WindowAxis{rows, height.stride} && width == WindowAxis{columns, width.stride};
  }
  bool operator==(const Window&) const = default;
};

}  // namespace enginebench

#pragma once

#include <cstdint>

namespace enginebench {

// How a kernel slides along one axis of an image.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  bool fits(int64_t input) const { return input + pad_before + pad_after >= size; }
  int64_t output_extent(int64_t input) const {
    return (input + pad_before + pad_after - size) / stride + 1;
  }
  // The input position under a tap; it lies outside the image where there is padding.
  int64_t source(int64_t output, int64_t tap) const { return output * stride - pad_before + tap; }
};

struct Window {
  WindowAxis height;
  WindowAxis width;

  int64_t taps() const { return height.size * width.size; }
};

}  // namespace enginebench

#pragma once

#include <cstdint>
#include <vector>

#include "core/image_size.h"

namespace enginebench {

// Rows of pixels, each red, green and blue.
struct Image {
  static constexpr int64_t kChannels = 3;

  Image() = default;
  explicit Image(ImageSize size) : size(size), bytes(size.height * size.width * kChannels) {}
  int64_t row_bytes() const { return size.width * kChannels; }

  ImageSize size = {0, 0};
  std::vector<uint8_t> bytes;
};

// A part of an image, in pixels or as shares of its sides.
struct Box {
  double top;
  double left;
  double height;
  double width;
};

inline uint8_t nearest_byte(float value) {
  value += 0.5F;
  return static_cast<uint8_t>(value < 0 ? 0 : value > 255 ? 255 : value);
}

}  // namespace enginebench

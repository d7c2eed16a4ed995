#pragma once

#include <cstdint>

namespace enginebench {

inline constexpr int64_t kLargestImageSide = 4096;

struct ImageSize {
  int64_t height;
  int64_t width;
  bool operator==(const ImageSize&) const = default;
};

// Donkey Car's crop, which blacks out the margins and keeps the image's size.
struct Crop {
  int64_t top = 0;
  int64_t bottom = 0;
  int64_t left = 0;
  int64_t right = 0;
};

// The columns of its corners and the rows of its top and bottom. All outside is blacked out.
struct Trapeze {
  int64_t upper_left = 0;
  int64_t upper_right = 0;
  int64_t lower_left = 0;
  int64_t lower_right = 0;
  int64_t top = 0;
  int64_t bottom = 0;
};

}  // namespace enginebench

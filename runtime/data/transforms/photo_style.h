#pragma once

#include <span>

#include "runtime/formats/images/image.h"

// What tf_cnn_benchmarks does to a photo.
namespace enginebench {

// For evaluation: the middle, undistorted.
Image central_view(const Image& photo, ImageSize size);

// For training: a random part, that shows some of one of the objects. Their boxes are shares of the
// photo's sides, and none stands for the whole. If it may be, the part is mirrored half of the
// time.
Image random_view(const Image& photo, std::span<const Box> objects, ImageSize size, uint64_t key,
                  bool may_mirror = true);

// Brightness, saturation, hue and contrast.
void distort_colours(Image& image, uint64_t key);

}  // namespace enginebench

#pragma once

#include <span>

#include "runtime/formats/images/image.h"

// What tf_cnn_benchmarks does to a photo.
namespace enginebench {

// For evaluation: the middle, undistorted.
Image central_view(const Image& photo, ImageSize size);

// For training: a random part, mirrored half of the time, that shows some of one of the objects.
// Their boxes are shares of the photo's sides, and none stands for the whole.
Image random_view(const Image& photo, std::span<const Box> objects, ImageSize size, uint64_t key);

// Brightness, saturation, hue and contrast.
void distort_colours(Image& image, uint64_t key);

}  // namespace enginebench

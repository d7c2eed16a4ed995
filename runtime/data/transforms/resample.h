#pragma once

#include "runtime/formats/images/image.h"

namespace enginebench {

// As Pillow resizes by default: bicubic, widened when it shrinks so that every pixel counts.
Image resize_bicubic(const Image& image, ImageSize size);

// As TensorFlow resizes: between the two nearest pixels, however much it shrinks.
Image resize_bilinear(const Image& image, const Box& part, ImageSize size, bool mirrored);

Image gaussian_blur(const Image& image, double sigma, double radius);

}  // namespace enginebench

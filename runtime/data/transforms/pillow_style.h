#pragma once

#include "models/preprocessing.h"
#include "runtime/formats/images/image.h"

// What timm and transformers do to a photo. They resize with Pillow, and a pretrained model's
// answers only agree with theirs if every byte does.
namespace enginebench {

// For evaluation: the photo is resized, and its middle is cut out.
Image resized_middle(const Image& photo, ImageSize size, const Resizing& resizing);

// For training: a random part, with at least that share of the area. If it may be, it is mirrored
// half of the time.
Image resized_random_part(const Image& photo, ImageSize size, const Resizing& resizing,
                          double least_area, uint64_t key, bool may_mirror = true);

// Left for right, half of the time.
void mirror_at_random(Image& image, uint64_t key);

// One byte for each pixel.
void write_grey(const Image& image, uint8_t* to);

}  // namespace enginebench

#pragma once

#include <span>

#include "runtime/formats/images/image.h"

// What Donkey Car's trainer does to a camera's frame.
namespace enginebench {

// The pixels may be of any type whose zero is all zero bytes.
void black_out_margins(std::span<std::byte> pixels, ImageSize size, const Crop& crop);

// Each happens to half of the frames. The key decides to which, and how much.
void vary_brightness(Image& frame, uint64_t key);
void vary_sharpness(Image& frame, uint64_t key);

}  // namespace enginebench

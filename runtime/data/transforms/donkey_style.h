#pragma once

#include "runtime/formats/images/image.h"

// What Donkey Car's trainer does to a camera's frame.
namespace enginebench {

// Each happens to half of the frames. The key decides to which, and how much.
void vary_brightness(Image& frame, uint64_t key);
void vary_sharpness(Image& frame, uint64_t key);

}  // namespace enginebench

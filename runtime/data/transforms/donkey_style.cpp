#include "runtime/data/transforms/donkey_style.h"

#include "core/random.h"
#include "runtime/data/transforms/resample.h"

namespace enginebench {

void vary_brightness(Image& frame, uint64_t key) {
  if (random_unit(key, 0) < 0.5) return;
  const auto change = [&](int draw) {
    return static_cast<float>(0.4 * random_unit(key, draw) - 0.2);
  };
  const float contrast = 1 + change(1);
  const float brightness = 255 * change(2);
  for (uint8_t& value : frame.bytes)
    value = nearest_byte(static_cast<float>(value) * contrast + brightness);
}

void vary_sharpness(Image& frame, uint64_t key) {
  constexpr double kRadius = 6;
  if (random_unit(key, 0) >= 0.5)
    frame = gaussian_blur(frame, 3 * (1 - random_unit(key, 1)), kRadius);
}

}  // namespace enginebench

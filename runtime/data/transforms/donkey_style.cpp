#include "runtime/data/transforms/donkey_style.h"

#include <algorithm>

#include "core/random.h"
#include "runtime/data/transforms/resample.h"

namespace enginebench {

// Donkey fills a polygon with its edges, so the first row or column of the far margins stays.
void black_out_margins(std::span<std::byte> pixels, ImageSize size, const Crop& crop) {
  const int64_t pixel_bytes = std::ssize(pixels) / (size.height * size.width);
  for (int64_t y = 0; y < size.height; ++y) {
    const auto clear = [&](int64_t first, int64_t count) {
      std::ranges::fill(pixels.subspan((y * size.width + first) * pixel_bytes, count * pixel_bytes),
                        std::byte{});
    };
    clear(0, y < crop.top || y > size.height - crop.bottom ? size.width : crop.left);
    if (crop.right > 1) clear(size.width - crop.right + 1, crop.right - 1);
  }
}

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

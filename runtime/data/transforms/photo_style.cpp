#include "runtime/data/transforms/photo_style.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/random.h"
#include "runtime/data/transforms/resample.h"

namespace enginebench {
namespace {

class Draws {
 public:
  explicit Draws(uint64_t key) : key_(key) {}
  double between(double lowest, double highest) {
    return lowest + (highest - lowest) * random_unit(key_, count_++);
  }

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

double overlap(double a, double a_length, double b, double b_length) {
  return std::max(std::min(a + a_length, b + b_length) - std::max(a, b), 0.0);
}

// As shares of the sides of a photo of that width over height.
Box random_part(double photo_aspect, std::span<const Box> objects, Draws& draws) {
  constexpr Box kWhole{0, 0, 1, 1};
  constexpr int kAttempts = 100;
  constexpr double kLeastArea = 0.05;
  constexpr double kLeastShown = 0.1;
  if (objects.empty()) return random_part(photo_aspect, {&kWhole, 1}, draws);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double aspect = draws.between(0.75, 1.33) / photo_aspect;
    const double least = std::sqrt(kLeastArea / aspect);
    const double most = std::min(1.0, 1 / aspect);
    if (least > most) continue;
    const double height = draws.between(least, most);
    const Box part{draws.between(0, 1 - height), draws.between(0, 1 - height * aspect), height,
                   height * aspect};
    const auto is_shown = [&](const Box& object) {
      return overlap(part.top, part.height, object.top, object.height) *
                 overlap(part.left, part.width, object.left, object.width) >
             kLeastShown * object.height * object.width;
    };
    if (std::ranges::any_of(objects, is_shown)) return part;
  }
  return kWhole;
}

using Matrix = std::array<std::array<double, 3>, 3>;

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product = {};
  for (int i = 0; i < 27; ++i) product[i / 9][i % 3] += a[i / 9][i / 3 % 3] * b[i / 3 % 3][i % 3];
  return product;
}

// In YIQ, the last two axes are the colour apart from its lightness.
Matrix recolouring(double saturation, double hue) {
  constexpr Matrix kToYiq{{{0.299, 0.587, 0.114}, {0.596, -0.274, -0.322}, {0.211, -0.523, 0.312}}};
  constexpr Matrix kToRgb{{{1, 0.956, 0.621}, {1, -0.272, -0.647}, {1, -1.106, 1.703}}};
  const double along = saturation * std::cos(hue);
  const double across = saturation * std::sin(hue);
  return kToRgb * Matrix{{{1, 0, 0}, {0, along, -across}, {0, across, along}}} * kToYiq;
}

}  // namespace

Image central_view(const Image& photo, ImageSize size) {
  constexpr double kZoom = 1.145;  // 256 over 224
  const auto height = static_cast<double>(photo.size.height);
  const auto width = static_cast<double>(photo.size.width);
  const double scale = kZoom * std::max(static_cast<double>(size.height) / height,
                                        static_cast<double>(size.width) / width);
  const double part_height = static_cast<double>(size.height) / scale;
  const double part_width = static_cast<double>(size.width) / scale;
  return resize_bilinear(
      photo, {(height - part_height) / 2, (width - part_width) / 2, part_height, part_width}, size,
      false);
}

Image random_view(const Image& photo, std::span<const Box> objects, ImageSize size, uint64_t key,
                  bool may_mirror) {
  const auto height = static_cast<double>(photo.size.height);
  const auto width = static_cast<double>(photo.size.width);
  Draws draws(key);
  const Box part = random_part(width / height, objects, draws);
  return resize_bilinear(
      photo, {part.top * height, part.left * width, part.height * height, part.width * width}, size,
      may_mirror && draws.between(0, 1) < 0.5);
}

// All four are linear, so they make one pass, and their order does not matter.
void distort_colours(Image& image, uint64_t key) {
  Draws draws(key);
  const double brightness = draws.between(-32, 32);
  const double contrast = draws.between(0.5, 1.5);
  const double saturation = draws.between(0.5, 1.5);
  const Matrix colours = recolouring(saturation, draws.between(-0.2, 0.2) * std::numbers::pi);

  std::array<int64_t, 3> sums = {};
  for (size_t i = 0; i < image.bytes.size(); i += 3) {
    for (size_t channel = 0; channel < 3; ++channel) sums[channel] += image.bytes[i + channel];
  }
  const auto pixels = static_cast<double>(image.size.height * image.size.width);
  float gains[3][3];
  float offsets[3];
  for (int to = 0; to < 3; ++to) {
    double mean = 0;
    for (int from = 0; from < 3; ++from) {
      gains[to][from] = static_cast<float>(contrast * colours[to][from]);
      mean += colours[to][from] * static_cast<double>(sums[from]) / pixels;
    }
    offsets[to] = static_cast<float>(brightness + (1 - contrast) * mean);
  }
  for (uint8_t *pixel = image.bytes.data(), *end = pixel + image.bytes.size(); pixel != end;
       pixel += 3) {
    const float red = pixel[0];
    const float green = pixel[1];
    const float blue = pixel[2];
    for (int to = 0; to < 3; ++to)
      pixel[to] = nearest_byte(gains[to][0] * red + gains[to][1] * green + gains[to][2] * blue +
                               offsets[to]);
  }
}

}  // namespace enginebench

#include "runtime/data/transforms/pillow_style.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/random.h"

namespace enginebench {
namespace {

constexpr int kFractionBits = 22;  // of a weight
constexpr int32_t kOneHalf = 1 << (kFractionBits - 1);

uint8_t byte_of_sum(int32_t sum) {
  return static_cast<uint8_t>(std::clamp(sum >> kFractionBits, 0, 255));
}

double radius_of(Interpolation interpolation) { return 1 + static_cast<int>(interpolation); }

double weight_at(Interpolation interpolation, double x) {
  const auto sinc = [](double at) {
    return at == 0 ? 1 : std::sin(at * std::numbers::pi) / (at * std::numbers::pi);
  };
  if (x >= radius_of(interpolation)) return 0;
  if (interpolation == Interpolation::bilinear) return 1 - x;
  if (interpolation == Interpolation::lanczos) return sinc(x) * sinc(x / 3);
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

// Along one axis, `length` pixels from `start` are resized to `resized`, of which `count` are kept
// from `first` on.
struct AxisResize {
  double start;
  double length;
  int64_t resized;
  int64_t first;
  int64_t count;
};

// The pixels that make one of the result.
struct Taps {
  int64_t end() const { return first + std::ssize(weights); }

  int64_t first;
  std::vector<int32_t> weights;
};

std::vector<Taps> taps_along(int64_t size, const AxisResize& axis, Interpolation interpolation) {
  const double scale = axis.length / static_cast<double>(axis.resized);
  const double widening = std::max(scale, 1.0);  // so that every pixel counts when it shrinks
  const double reach = radius_of(interpolation) * widening;
  std::vector<Taps> all(axis.count);
  std::vector<double> exact;
  for (int64_t i = 0; i < axis.count; ++i) {
    const double centre = axis.start + (static_cast<double>(axis.first + i) + 0.5) * scale;
    all[i].first = std::max<int64_t>(std::llround(centre - reach), 0);
    exact.clear();
    double sum = 0;
    for (int64_t pixel = all[i].first;
         pixel < std::min<int64_t>(std::llround(centre + reach), size); ++pixel)
      sum += exact.emplace_back(
          weight_at(interpolation, std::abs(static_cast<double>(pixel) - centre + 0.5) / widening));
    all[i].weights.reserve(exact.size());
    for (const double weight : exact)
      all[i].weights.push_back(
          static_cast<int32_t>(std::lround(weight / sum * (1 << kFractionBits))));
  }
  return all;
}

// Each row is resized first, and rounded to bytes.
Image apply_taps(const Image& photo, const std::vector<Taps>& rows,
                 const std::vector<Taps>& columns) {
  const int64_t top = rows.front().first;
  Image narrow({rows.back().end() - top, std::ssize(columns)});
  uint8_t* to = narrow.bytes.data();
  for (int64_t row = top; row < rows.back().end(); ++row) {
    for (const Taps& column : columns) {
      int32_t sums[] = {kOneHalf, kOneHalf, kOneHalf};
      const uint8_t* pixel =
          &photo.bytes[row * photo.row_bytes() + column.first * Image::kChannels];
      for (const int32_t weight : column.weights) {
        for (int32_t& sum : sums) sum += weight * *pixel++;
      }
      for (const int32_t sum : sums) *to++ = byte_of_sum(sum);
    }
  }

  Image result({std::ssize(rows), std::ssize(columns)});
  const int64_t width = result.row_bytes();
  std::vector<int32_t> line(width);
  int32_t* sums = line.data();
  to = result.bytes.data();
  for (const Taps& row : rows) {
    std::ranges::fill(line, kOneHalf);
    const uint8_t* from = &narrow.bytes[(row.first - top) * width];
    for (const int32_t weight : row.weights) {
      for (int64_t i = 0; i < width; ++i) sums[i] += weight * from[i];
      from += width;
    }
    to = std::transform(sums, sums + width, to, byte_of_sum);
  }
  return result;
}

}  // namespace

Image resized_middle(const Image& photo, ImageSize size, const Resizing& resizing) {
  const auto [height, width] = photo.size;
  const auto before_crop = [&](int64_t side) {
    return static_cast<int64_t>(static_cast<double>(side) / resizing.crop_share);
  };
  ImageSize resized{before_crop(size.height), before_crop(size.width)};
  if (resizing.keeps_aspect && resized.height * width >= resized.width * height) {
    resized.width = resized.height * width / height;
  } else if (resizing.keeps_aspect) {
    resized.height = resized.width * height / width;
  }
  const auto middle = [&](int64_t from, int64_t to, int64_t kept) {
    // An odd margin rounds to even, as in Python.
    const int64_t first = std::llrint(static_cast<double>(to - kept) / 2);
    return taps_along(from, {0, static_cast<double>(from), to, first, kept},
                      resizing.interpolation);
  };
  return apply_taps(photo, middle(height, resized.height, size.height),
                    middle(width, resized.width, size.width));
}

Image resized_random_part(const Image& photo, ImageSize size, const Resizing& resizing,
                          double least_area, uint64_t key, bool may_mirror) {
  const auto height = static_cast<double>(photo.size.height);
  const auto width = static_cast<double>(photo.size.width);
  // The shares of the sides start from the largest part that evaluation would not distort more.
  const double excess = resizing.keeps_aspect ? width / height * static_cast<double>(size.height) /
                                                    static_cast<double>(size.width)
                                              : 1;
  const double area = least_area + (1 - least_area) * random_unit(key, 0);
  const double stretch = std::pow(4.0 / 3, 2 * random_unit(key, 1) - 1);
  const auto part = [&](int64_t from, double share, int64_t to, uint64_t draw) {
    const double length = std::min(share, 1.0) * static_cast<double>(from);
    const double start = (static_cast<double>(from) - length) * random_unit(key, draw);
    return taps_along(from, {start, length, to, 0, to}, resizing.interpolation);
  };
  std::vector<Taps> columns =
      part(photo.size.width, std::sqrt(area * stretch) / std::max(excess, 1.0), size.width, 2);
  if (may_mirror && random_unit(key, 3) < 0.5) std::ranges::reverse(columns);
  return apply_taps(
      photo,
      part(photo.size.height, std::sqrt(area / stretch) * std::min(excess, 1.0), size.height, 4),
      columns);
}

void mirror_at_random(Image& image, uint64_t key) {
  if (random_unit(key, 0) >= 0.5) return;
  for (int64_t y = 0; y < image.size.height; ++y) {
    uint8_t* left = &image.bytes[y * image.row_bytes()];
    uint8_t* right = left + image.row_bytes() - Image::kChannels;
    for (; left < right; left += Image::kChannels, right -= Image::kChannels)
      std::swap_ranges(left, left + Image::kChannels, right);
  }
}

// The luma of ITU-R 601, in sixteen bits.
void write_grey(const Image& image, uint8_t* to) {
  for (size_t i = 0; i < image.bytes.size(); i += Image::kChannels) {
    const uint8_t* pixel = &image.bytes[i];
    *to++ =
        static_cast<uint8_t>((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 32768) >> 16);
  }
}

}  // namespace enginebench

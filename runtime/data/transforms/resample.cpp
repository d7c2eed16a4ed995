#include "runtime/data/transforms/resample.h"

#include <algorithm>
#include <cmath>

namespace enginebench {
namespace {

// The pixels along one axis that make one of the result.
struct Mix {
  int64_t first;
  std::vector<float> weights;
};
using Mixes = std::vector<Mix>;

// `count` samples of [start, start + length) of an axis of `size` pixels. `kernel` weighs a
// distance of up to `radius`. At an edge, the pixels that are there make up for the others.
template <typename Kernel>
Mixes mixes(int64_t size, double start, double length, int64_t count, double radius,
            Kernel kernel) {
  Mixes all;
  for (int64_t i = 0; i < count; ++i) {
    const double position =
        start + (static_cast<double>(i) + 0.5) * length / static_cast<double>(count) - 0.5;
    const double centre = std::clamp(position, -0.5, static_cast<double>(size) - 0.5);
    Mix& mix =
        all.emplace_back(Mix{std::max<int64_t>(std::llround(std::ceil(centre - radius)), 0), {}});
    double sum = 0;
    for (int64_t pixel = mix.first; pixel < size && static_cast<double>(pixel) <= centre + radius;
         ++pixel) {
      sum += mix.weights.emplace_back(
          static_cast<float>(kernel(std::abs(static_cast<double>(pixel) - centre))));
    }
    for (float& weight : mix.weights) weight /= static_cast<float>(sum);
  }
  return all;
}

// Rows are mixed first, which vectorises, and only as far as the columns need them.
Image apply(const Image& image, const Mixes& rows, const Mixes& columns) {
  Image result({std::ssize(rows), std::ssize(columns)});
  int64_t begin = image.row_bytes();
  int64_t end = 0;
  for (const Mix& column : columns) {
    begin = std::min(begin, column.first * Image::kChannels);
    end = std::max(end, (column.first + std::ssize(column.weights)) * Image::kChannels);
  }
  // A fourth lane beside each pixel's three makes one vector of it.
  std::vector<float> line(image.row_bytes() + 1);
  uint8_t* out = result.bytes.data();
  for (const Mix& row : rows) {
    std::fill(&line[begin], &line[end], 0.0F);
    const uint8_t* source = &image.bytes[row.first * image.row_bytes()];
    for (const float weight : row.weights) {
      float* sums = line.data();
      for (int64_t i = begin; i < end; ++i) sums[i] += weight * static_cast<float>(source[i]);
      source += image.row_bytes();
    }
    for (const Mix& column : columns) {
      float sum[4] = {};
      const float* pixel = &line[column.first * Image::kChannels];
      for (const float weight : column.weights) {
        for (int lane = 0; lane < 4; ++lane) sum[lane] += weight * pixel[lane];
        pixel += Image::kChannels;
      }
      for (int channel = 0; channel < Image::kChannels; ++channel)
        *out++ = nearest_byte(sum[channel]);
    }
  }
  return result;
}

double catmull_rom(double x) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}

}  // namespace

Image resize_bicubic(const Image& image, ImageSize size) {
  const auto along = [](int64_t from, int64_t to) {
    const double width = std::max(static_cast<double>(from) / static_cast<double>(to), 1.0);
    return mixes(from, 0, static_cast<double>(from), to, 2 * width,
                 [&](double distance) { return catmull_rom(distance / width); });
  };
  return apply(image, along(image.size.height, size.height), along(image.size.width, size.width));
}

Image resize_bilinear(const Image& image, const Box& part, ImageSize size, bool mirrored) {
  const auto tent = [](double distance) { return 1 - distance; };
  Mixes columns = mixes(image.size.width, part.left, part.width, size.width, 1, tent);
  if (mirrored) std::ranges::reverse(columns);
  return apply(image, mixes(image.size.height, part.top, part.height, size.height, 1, tent),
               columns);
}

Image gaussian_blur(const Image& image, double sigma, double radius) {
  const auto along = [&](int64_t size) {
    return mixes(
        size, 0, static_cast<double>(size), size, std::min(radius, 3.5 * sigma) + 1e-6,
        [&](double distance) { return std::exp(-distance * distance / (2 * sigma * sigma)); });
  };
  return apply(image, along(image.size.height), along(image.size.width));
}

}  // namespace enginebench

// The car makes its masks with OpenCV, which fills a polygon and also draws its edges. These rules
// give the same pixels.
#include "runtime/data/transforms/frame_mask.h"

#include <algorithm>
#include <cstdlib>

namespace enginebench {
namespace {

using MaskRows = std::vector<FrameMask::Row>;

struct Corner {
  int64_t x;
  int64_t y;
};

void keep_pixel(MaskRows& rows, int64_t x, int64_t y) {
  rows[y] = {std::min(rows[y].first, x), std::max(rows[y].last, x)};
}

// Moves an end that lies below or right of the frame along its edge, and returns whether any of the
// edge is left.
bool clip_edge(Corner& a, Corner& b, Corner last) {
  const auto clip = [&](int64_t Corner::*along, int64_t Corner::*across) {
    if (a.*along > last.*along && b.*along > last.*along) return false;
    const auto move = [&](Corner& end, const Corner& other) {
      if (end.*along <= last.*along) return;
      end.*across +=
          (last.*along - end.*along) * (other.*across - end.*across) / (other.*along - end.*along);
      end.*along = last.*along;
    };
    move(a, b);
    move(b, a);
    return true;
  };
  return clip(&Corner::y, &Corner::x) && clip(&Corner::x, &Corner::y);
}

// A line from left to right, in which a tie stays nearer to its start.
void keep_edge(MaskRows& rows, Corner a, Corner b, Corner last) {
  if (!clip_edge(a, b, last)) return;
  if (b.x < a.x) std::swap(a, b);
  const int64_t steps = std::max<int64_t>({b.x - a.x, std::abs(b.y - a.y), 1});
  for (int64_t step = 0; step <= steps; ++step) {
    const auto share_of = [&](int64_t length) {
      return (2 * step * std::abs(length) + steps - 1) / (2 * steps) * (length < 0 ? -1 : 1);
    };
    keep_pixel(rows, a.x + share_of(b.x - a.x), a.y + share_of(b.y - a.y));
  }
}

MaskRows rows_inside(const Trapeze& shape, ImageSize size) {
  constexpr int64_t kOne = 1 << 16;  // slopes are rounded to this fraction of a pixel
  const Corner last{size.width - 1, size.height - 1};
  MaskRows rows(size.height, {size.width, -1});
  const int64_t height = shape.bottom - shape.top;
  for (int64_t y = shape.top; y < std::min(shape.bottom, size.height); ++y) {
    const auto side = [&](int64_t upper, int64_t lower) {
      const int64_t slope = (2 * kOne * (lower - upper) + height) / (2 * height);
      return (upper * kOne + slope * (y - shape.top) + kOne / 2) / kOne;
    };
    const int64_t left = side(shape.upper_left, shape.lower_left);
    if (left <= last.x)
      rows[y] = {left, std::min(side(shape.upper_right, shape.lower_right), last.x)};
  }
  const Corner corners[] = {{shape.lower_left, shape.bottom},
                            {shape.upper_left, shape.top},
                            {shape.upper_right, shape.top},
                            {shape.lower_right, shape.bottom}};
  for (int i = 0; i < 4; ++i) keep_edge(rows, corners[i], corners[(i + 1) % 4], last);
  return rows;
}

}  // namespace

FrameMask::FrameMask(ImageSize size, const Preprocessing& preprocessing) : width_(size.width) {
  if (preprocessing.trapeze) rows_ = rows_inside(*preprocessing.trapeze, size);
  if (!preprocessing.crop) return;
  const Crop& crop = *preprocessing.crop;
  rows_.resize(size.height, {0, size.width - 1});
  // With its edges drawn, the first row and column of the far margins stay.
  for (int64_t y = 0; y < size.height; ++y) {
    const bool is_kept = y >= crop.top && y <= size.height - crop.bottom;
    rows_[y] = {std::max(rows_[y].first, crop.left),
                is_kept ? std::min(rows_[y].last, size.width - crop.right) : -1};
  }
}

void FrameMask::apply(std::span<std::byte> pixels) const {
  if (keeps_all()) return;
  const size_t row_bytes = pixels.size() / rows_.size();
  const size_t pixel_bytes = row_bytes / width_;
  for (size_t y = 0; y < rows_.size(); ++y) {
    const std::span row = pixels.subspan(y * row_bytes, row_bytes);
    std::ranges::fill(row.first(rows_[y].first * pixel_bytes), std::byte{});
    std::ranges::fill(row.subspan((rows_[y].last + 1) * pixel_bytes), std::byte{});
  }
}

}  // namespace enginebench

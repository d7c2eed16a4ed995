#include "backends/cpu/ops/gather_plan.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/ops/tile_builder.h"

namespace enginebench::cpu {
namespace {

// Enough to fill the tiles of the border pixels, and few enough to stay in the cache.
constexpr int64_t kPixelsPerTask = 1024;

using SlotRange = std::pair<int64_t, int64_t>;

Classes<SlotRange> classify(const GatherAxis& axis) {
  Classes<SlotRange> classes;
  for (const Reach& reach : axis.reaches) classes.add({reach.slot, reach.count});
  return classes;
}

}  // namespace

GatherAxis GatherAxis::forward(const WindowAxis& window, int64_t input_extent) {
  GatherAxis axis{input_extent, window.dilation, {}, {}};
  for (int64_t tap = 0; tap < window.size; ++tap) axis.tap_in_slot.push_back(tap);
  for (int64_t output = 0; output < window.output_extent(input_extent); ++output) {
    const int64_t start = window.source(output, 0);
    const auto taps_before = [&](int64_t position) {
      return std::min(ceil_div(std::max<int64_t>(position - start, 0), window.dilation),
                      window.size);
    };
    const int64_t first = taps_before(0);
    const int64_t count = taps_before(input_extent) - first;
    axis.reaches.push_back(count > 0 ? Reach{window.source(output, first), first, count} : Reach{});
  }
  return axis;
}

// From one output to the next, the tap over an input falls by a fixed step: the slots follow that.
GatherAxis GatherAxis::backward(const WindowAxis& window, int64_t input_extent) {
  const int64_t common = std::gcd(window.stride, window.dilation);
  const int64_t step = window.stride / common;
  GatherAxis axis{window.output_extent(input_extent), window.dilation / common, {}, {}};
  std::vector<int64_t> slot_of_tap(window.size);
  for (int64_t top = window.size - 1; top >= std::max<int64_t>(window.size - step, 0); --top) {
    for (int64_t tap = top; tap >= 0; tap -= step) {
      slot_of_tap[tap] = std::ssize(axis.tap_in_slot);
      axis.tap_in_slot.push_back(tap);
    }
  }
  axis.reaches.resize(input_extent);
  for (int64_t output = 0; output < axis.source_extent; ++output) {
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t input = window.source(output, tap);
      if (input < 0 || input >= input_extent) continue;
      Reach& reach = axis.reaches[input];
      if (reach.count == 0) reach = {output, slot_of_tap[tap], 0};
      ++reach.count;
    }
  }
  return axis;
}

GatherPlan::GatherPlan(const GatherAxis& height, const GatherAxis& width, int64_t batch,
                       int64_t source_channels, int64_t groups, int tile_rows, int64_t wanted_tasks)
    : width_(std::ssize(width.reaches)) {
  const int64_t rows = std::ssize(height.reaches);
  const int64_t tasks = std::max(wanted_tasks, batch * rows * width_ / kPixelsPerTask);
  images_ = Blocks::split(batch, tasks);
  bands_ = Blocks::split(rows, images_.size > 1 ? 1 : ceil_div(tasks, batch));

  const int64_t depth = source_channels / groups;
  const Classes<SlotRange> vertical = classify(height);
  const Classes<SlotRange> horizontal = classify(width);
  for (const auto& [top, tall] : vertical.keys) {
    for (const auto& [left, wide] : horizontal.keys) {
      const auto first = static_cast<int32_t>(segments_.size());
      // The taps of a row make one segment if their sources lie side by side.
      const int64_t run = groups == 1 && width.source_step == 1 ? wide : 1;
      for (int64_t row = 0; row < tall; ++row) {
        for (int64_t tap = 0; tap < wide; tap += run) {
          segments_.push_back(
              {(row * height.source_step * width.source_extent + tap * width.source_step) *
                   source_channels,
               ((top + row) * std::ssize(width.tap_in_slot) + left + tap) * depth, run * depth});
        }
      }
      ranges_.push_back({first, static_cast<int32_t>(segments_.size()) - first});
    }
  }

  const auto add_tiles = [&](int64_t images, Range band) {
    TileBuilder builder(tile_rows);
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t h = band.first; h < band.end(); ++h) {
        const int64_t source_row = image * height.source_extent + height.reaches[h].source;
        for (int64_t w = 0; w < width_; ++w) {
          builder.add_row(
              vertical.class_of[h] * std::ssize(horizontal.keys) + horizontal.class_of[w],
              source_row * width.source_extent + width.reaches[w].source,
              (image * rows + h) * width_ + w);
        }
      }
    }
    tiles_.push_back(std::move(builder).finish());
    std::ranges::stable_partition(tiles_.back(),
                                  [&](const Tile& tile) { return is_reached(tile); });
  };
  for (int64_t band = 0; band < bands_.count(); ++band) add_tiles(images_.size, bands_[band]);
  add_tiles(batch % images_.size, bands_[0]);
}

GatherPlan::Part GatherPlan::part(int64_t task) const {
  const Range images = images_[task / bands_.count()];
  const int64_t band = task % bands_.count();
  const Range rows = bands_[band];
  const std::vector<Tile>& tiles = images.count == images_.size ? tiles_[band] : tiles_.back();
  const auto unreached =
      std::ranges::partition_point(tiles, [&](const Tile& tile) { return is_reached(tile); });
  return {images.first,
          {rows.first * width_, images.count * rows.count * width_},
          {tiles.begin(), unreached},
          {unreached, tiles.end()}};
}

int64_t GatherPlan::bytes() const {
  size_t bytes = segments_.size() * sizeof(Segment);
  for (const auto& tiles : tiles_) bytes += tiles.size() * sizeof(Tile);
  return static_cast<int64_t>(bytes);
}

}  // namespace enginebench::cpu

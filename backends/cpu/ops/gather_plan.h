#pragma once

#include <span>
#include <vector>

#include "backends/cpu/ops/node_lowering.h"

// A convolution and its input gradient have one form: each pixel of the result sums a rectangle of
// source pixels, times a rectangle of taps. Pixels with the same taps share a tile, so neither
// padding nor stride costs a multiplication by zero.
namespace enginebench::cpu {

// Along one axis, a position sums `count` evenly spaced sources times as many consecutive tap
// slots.
struct Reach {
  int64_t source;
  int64_t slot;
  int64_t count;
};

struct GatherAxis {
  static GatherAxis forward(const WindowAxis& window, int64_t input_extent);
  static GatherAxis backward(const WindowAxis& window, int64_t input_extent);

  int64_t source_extent;
  int64_t source_step;  // more than 1 for a dilated kernel
  std::vector<int64_t> tap_in_slot;
  std::vector<Reach> reaches;  // one for each position of the result
};

// B is [height slot][width slot][source channel of the group][column].
class GatherPlan {
 public:
  // The tiles of one task. Their rows count pixels from the start of `first_image`.
  struct Part {
    int64_t first_image;
    Range pixels;
    std::span<const Tile> tiles;
    std::span<const Tile> unreached;  // by any tap, so that their sums are zero
  };

  GatherPlan(const GatherAxis& height, const GatherAxis& width, int64_t batch,
             int64_t source_channels, int64_t groups, int tile_rows, int64_t wanted_tasks);

  int64_t tasks() const { return images_.count() * bands_.count(); }
  Part part(int64_t task) const;
  const SegmentRange* ranges() const { return ranges_.data(); }
  const Segment* segments() const { return segments_.data(); }
  int64_t bytes() const;

 private:
  bool is_reached(const Tile& tile) const { return ranges_[tile.range].count > 0; }

  int64_t width_;
  Blocks images_;  // a task has several whole images, or a band of rows of one
  Blocks bands_;
  std::vector<SegmentRange> ranges_;
  std::vector<Segment> segments_;
  std::vector<std::vector<Tile>> tiles_;  // for each band, then for a short last block of images
};

}  // namespace enginebench::cpu

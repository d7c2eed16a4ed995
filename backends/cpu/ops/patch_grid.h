#pragma once

#include <array>
#include <vector>

#include "backends/cpu/ops/node_lowering.h"

namespace enginebench::cpu {

// Along one axis, cell c of tile t in phase p is at origin + t * tile_stride + c * cell_stride + p.
struct Sampling {
  int64_t extent;
  int64_t tiles;
  int64_t tile_stride;
  int64_t cells;
  int64_t cell_stride;
  int64_t origin;
  int64_t phases;
};

// Cuts a batch of images, or the taps of each row of the weights, into patches.
class PatchGrid {
 public:
  // The strides, in floats, are from one cell of a row to the next, and between images.
  PatchGrid(const std::array<Sampling, 2>& axes, int64_t channels, int64_t pixel_stride,
            int64_t image_stride);

  int64_t columns() const { return axes_[0].phases * axes_[1].phases * channels_; }
  int64_t phases() const { return axes_[0].phases * axes_[1].phases; }
  int64_t channels() const { return channels_; }

  // Otherwise a visit's channels may run on into the next phase, past the end of a bias.
  void keep_phases_apart() { stretch_ = channels_; }

  // About what the tiles after these add to the memory that is touched.
  Upcoming after(Range tiles, const float* images) const;

  // Calls transform(patches, their first channel, points) until `tiles` and `columns` are covered.
  // `points` is the place of the first of both.
  template <typename Transform>
  void visit(Range tiles, Range columns, Points points, Transform transform) const {
    std::array<Patch, 64> patches;
    for (int64_t first = tiles.first; first < tiles.end(); first += std::ssize(patches)) {
      const Range some{first, std::min(std::ssize(patches), tiles.end() - first)};
      Points place = points;
      place.data += (first - tiles.first) * points.patch_stride;
      for (int64_t column = columns.first; column < columns.end();) {
        const int64_t channel = column % channels_;
        const int64_t count = std::min(stretch_ - column % stretch_, columns.end() - column);
        locate(some, column / channels_, channel, patches.data());
        transform(Patches{patches.data(), some.count, cell_offsets_.data(), count}, channel, place);
        column += count;
        place.first_column += count;
      }
    }
  }

 private:
  void locate(Range tiles, int64_t phase, int64_t channel, Patch* patches) const;

  std::array<Sampling, 2> axes_;
  int64_t channels_;
  int64_t stretch_;  // columns that one call can take
  int64_t pixel_stride_;
  int64_t image_stride_;
  std::array<int64_t, kMostWinogradPoints> cell_offsets_{};
  std::array<std::vector<uint64_t>, 2> present_;  // for each axis, [phase][tile]
};

}  // namespace enginebench::cpu

#include "backends/cpu/ops/patch_grid.h"

namespace enginebench::cpu {

PatchGrid::PatchGrid(const std::array<Sampling, 2>& axes, int64_t channels, int64_t pixel_stride,
                     int64_t image_stride)
    : axes_(axes),
      channels_(channels),
      stretch_(channels),
      pixel_stride_(pixel_stride),
      image_stride_(image_stride) {
  const auto& [height, width] = axes;
  // Whether a cell is inside the image along one axis.
  const auto mark = [&](size_t axis, int64_t place_in_tile, int64_t cell) {
    const Sampling& along = axes[axis];
    present_[axis].resize(along.phases * along.tiles);
    for (int64_t i = 0; i < std::ssize(present_[axis]); ++i) {
      const int64_t place = along.origin + i % along.tiles * along.tile_stride +
                            place_in_tile * along.cell_stride + i / along.tiles;
      if (place >= 0 && place < along.extent)
        present_[axis][i] |= uint64_t{1} << static_cast<uint64_t>(cell);
    }
  };
  for (int64_t cell = 0; cell < height.cells * width.cells; ++cell) {
    const int64_t row = cell / width.cells;
    const int64_t column = cell % width.cells;
    cell_offsets_.at(cell) =
        (row * height.cell_stride * width.extent + column * width.cell_stride) * pixel_stride;
    mark(0, row, cell);
    mark(1, column, cell);
  }
  // The phases of a row lie side by side, and together they fill more whole vectors.
  const std::vector<uint64_t>& across = present_[1];
  if (pixel_stride == channels &&
      std::equal(across.begin() + width.tiles, across.end(), across.begin()))
    stretch_ *= width.phases;
}

Upcoming PatchGrid::after(Range tiles, const float* images) const {
  if (images == nullptr || pixel_stride_ != channels_) return {};
  const int64_t tiles_in_image = axes_[0].tiles * axes_[1].tiles;
  // A tile reaches down into the rows of cells that follow its own place in memory.
  const int64_t first = tiles.end() + axes_[1].tiles;
  return {images + first * image_stride_ / tiles_in_image,
          tiles.count * image_stride_ / tiles_in_image};
}

void PatchGrid::locate(Range tiles, int64_t phase, int64_t channel, Patch* patches) const {
  const auto& [height, width] = axes_;
  const int64_t phase_down = phase / width.phases;
  const int64_t phase_across = phase % width.phases;
  int64_t across = tiles.first % width.tiles;
  int64_t down = tiles.first / width.tiles % height.tiles;
  int64_t image = tiles.first / width.tiles / height.tiles;
  for (int64_t i = 0; i < tiles.count; ++i) {
    const int64_t row = height.origin + down * height.tile_stride + phase_down;
    const int64_t column = width.origin + across * width.tile_stride + phase_across;
    patches[i] = {image * image_stride_ + (row * width.extent + column) * pixel_stride_ + channel,
                  present_[0][phase_down * height.tiles + down] &
                      present_[1][phase_across * width.tiles + across]};
    if (++across == width.tiles) across = 0, ++down;
    if (down == height.tiles) down = 0, ++image;
  }
}

}  // namespace enginebench::cpu

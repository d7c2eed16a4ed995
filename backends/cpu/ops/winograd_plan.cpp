#include "backends/cpu/ops/winograd_plan.h"

#include <fmt/core.h>

namespace enginebench::cpu {
namespace {

struct AxisPlan {
  Sampling inputs;
  Sampling taps;
  Sampling outputs;
};

AxisPlan plan_axis(const WindowAxis& window, int64_t x_extent, int64_t outputs, ConvPass pass) {
  const int64_t stride = window.stride;
  const int64_t taps = ceil_div(window.size, stride);
  const int64_t points = outputs + taps - 1;
  const int64_t y_extent = window.output_extent(x_extent);
  if (pass != ConvPass::input_gradient) {
    const int64_t tiles = ceil_div(y_extent, outputs);
    return {{x_extent, tiles, outputs * stride, points, stride, -window.pad_before, stride},
            {window.size, 1, 0, taps, stride, 0, stride},
            {y_extent, tiles, outputs, outputs, 1, 0, 1}};
  }
  // Counted in strides from the start of the padding.
  const int64_t first = window.pad_before / stride;
  const int64_t tiles = ceil_div(ceil_div(x_extent + window.pad_before, stride) - first, outputs);
  return {{y_extent, tiles, outputs, points, 1, first - taps + 1, 1},
          {window.size, 1, 0, taps, -stride, stride * (taps - 1), stride},
          {x_extent, tiles, outputs * stride, outputs, stride, first * stride - window.pad_before,
           stride}};
}

std::optional<WinogradPlan> plan_form(int index, const ConvShape& shape, ConvPass pass) {
  // As measured, for each value that a transform makes or takes.
  constexpr double kImageTransformCost = 10;
  constexpr double kTapTransformCost = 12;
  const WinogradForm form = kWinogradForms[index];
  WinogradPlan plan{.form = index,
                    .inputs = {},
                    .taps = {},
                    .outputs = {},
                    .points = 1,
                    .tiles = shape.batch(),
                    .cost = 0};
  int transformed_axes = 0;
  int64_t phases = 1;
  for (const size_t axis : {0, 1}) {
    const WindowAxis& window = axis == 0 ? shape.window.height : shape.window.width;
    const int64_t taps = ceil_div(window.size, window.stride);
    if (taps != form.taps && taps != 1) return {};
    transformed_axes += taps > 1 ? 1 : 0;
    const AxisPlan planned =
        plan_axis(window, shape.x[axis + 1], taps > 1 ? form.outputs : 1, pass);
    plan.inputs[axis] = planned.inputs;
    plan.taps[axis] = planned.taps;
    plan.outputs[axis] = planned.outputs;
    plan.points *= planned.inputs.cells;
    plan.tiles *= planned.inputs.tiles;
    phases *= window.stride;
  }
  if (transformed_axes != form.axes) return {};
  const auto inputs = static_cast<double>(phases * shape.inputs());
  const auto outputs = static_cast<double>(shape.outputs());
  const auto tiles = static_cast<double>(plan.tiles);
  plan.cost = static_cast<double>(plan.points) * ((tiles + kTapTransformCost) * inputs * outputs +
                                                  kImageTransformCost * tiles * (inputs + outputs));
  return plan;
}

}  // namespace

std::optional<WinogradPlan> WinogradPlan::choose(const ConvShape& shape, ConvPass pass) {
  if (shape.inputs() % kWinogradChannels != 0 || shape.outputs() % kWinogradChannels != 0)
    return {};
  std::optional<WinogradPlan> best;
  for (int form = 0; form < kWinogradFormCount; ++form) {
    const auto plan = plan_form(form, shape, pass);
    if (plan && (!best || plan->cost < best->cost)) best = plan;
  }
  return best;
}

std::string WinogradPlan::name() const {
  return fmt::format("winograd({}x{},{}x{})", outputs[0].cells, outputs[1].cells, taps[0].cells,
                     taps[1].cells);
}

PatchGrid::PatchGrid(const std::array<Sampling, 2>& axes, int64_t channels, int64_t pixel_step,
                     int64_t image_step)
    : axes_(axes),
      channels_(channels),
      stretch_(channels),
      pixel_step_(pixel_step),
      image_step_(image_step) {
  const auto& [height, width] = axes;
  // Whether a cell is inside the image along one axis.
  const auto mark = [&](size_t axis, int64_t place_in_tile, int64_t cell) {
    const Sampling& along = axes[axis];
    present_[axis].resize(along.phases * along.tiles);
    for (int64_t i = 0; i < std::ssize(present_[axis]); ++i) {
      const int64_t place = along.origin + i % along.tiles * along.tile_step +
                            place_in_tile * along.cell_step + i / along.tiles;
      if (place >= 0 && place < along.extent)
        present_[axis][i] |= uint64_t{1} << static_cast<uint64_t>(cell);
    }
  };
  for (int64_t cell = 0; cell < height.cells * width.cells; ++cell) {
    const int64_t row = cell / width.cells;
    const int64_t column = cell % width.cells;
    cell_offsets_.at(cell) =
        (row * height.cell_step * width.extent + column * width.cell_step) * pixel_step;
    mark(0, row, cell);
    mark(1, column, cell);
  }
  // The phases of a row lie side by side, and together they fill more whole vectors.
  const std::vector<uint64_t>& across = present_[1];
  if (pixel_step == channels &&
      std::equal(across.begin() + width.tiles, across.end(), across.begin()))
    stretch_ *= width.phases;
}

Upcoming PatchGrid::after(Range tiles, const float* images) const {
  if (images == nullptr || pixel_step_ != channels_) return {};
  const int64_t tiles_in_image = axes_[0].tiles * axes_[1].tiles;
  // A tile reaches down into the rows of cells that follow its own place in memory.
  const int64_t first = tiles.end() + axes_[1].tiles;
  return {images + first * image_step_ / tiles_in_image,
          tiles.count * image_step_ / tiles_in_image};
}

void PatchGrid::locate(Range tiles, int64_t phase, int64_t channel, Patch* patches) const {
  const auto& [height, width] = axes_;
  const int64_t phase_down = phase / width.phases;
  const int64_t phase_across = phase % width.phases;
  int64_t across = tiles.first % width.tiles;
  int64_t down = tiles.first / width.tiles % height.tiles;
  int64_t image = tiles.first / width.tiles / height.tiles;
  for (int64_t i = 0; i < tiles.count; ++i) {
    const int64_t row = height.origin + down * height.tile_step + phase_down;
    const int64_t column = width.origin + across * width.tile_step + phase_across;
    patches[i] = {image * image_step_ + (row * width.extent + column) * pixel_step_ + channel,
                  present_[0][phase_down * height.tiles + down] &
                      present_[1][phase_across * width.tiles + across]};
    if (++across == width.tiles) across = 0, ++down;
    if (down == height.tiles) down = 0, ++image;
  }
}

}  // namespace enginebench::cpu

#include "backends/cpu/ops/winograd_plan.h"

#include <fmt/format.h>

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

std::optional<WinogradPlan> plan_form(int index, const ConvShape& shape, ConvPass pass,
                                      bool has_constant_weights) {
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
  const int64_t taps = plan.points * phases * shape.inputs() * shape.outputs();
  const int64_t cells = plan.points * plan.tiles * (phases * shape.inputs() + shape.outputs());
  plan.cost = kImageTransformCost * static_cast<double>(cells) +
              (has_constant_weights ? product_cost(plan.tiles, taps)
                                    : (static_cast<double>(plan.tiles) + kTapTransformCost) *
                                          static_cast<double>(taps));
  return plan;
}

}  // namespace

double product_cost(int64_t rows, int64_t weights) {
  constexpr int64_t kMostCachedWeights = 500'000;
  constexpr int64_t kRowsThatHideMemory = 13;
  return static_cast<double>(weights) *
         static_cast<double>(
             std::max(rows, weights > kMostCachedWeights ? kRowsThatHideMemory : 4));
}

std::optional<WinogradPlan> WinogradPlan::choose(const ConvShape& shape, ConvPass pass,
                                                 bool has_constant_weights) {
  if (shape.inputs() % kWinogradChannels != 0 || shape.outputs() % kWinogradChannels != 0)
    return {};
  std::optional<WinogradPlan> best;
  for (int form = 0; form < kWinogradFormCount; ++form) {
    const auto plan = plan_form(form, shape, pass, has_constant_weights);
    if (plan && (!best || plan->cost < best->cost)) best = plan;
  }
  return best;
}

std::string WinogradPlan::name() const {
  return fmt::format("winograd({}x{},{}x{})", outputs[0].cells, outputs[1].cells, taps[0].cells,
                     taps[1].cells);
}

}  // namespace enginebench::cpu

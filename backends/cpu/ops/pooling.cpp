#include "backends/cpu/ops/gather_plan.h"
#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"

// A gradient gathers from the windows over each pixel, so no two tasks write to one place.
namespace enginebench::cpu {
namespace {

enum class Direction { forward, backward };

struct Axis {
  Axis(const WindowAxis& window, int64_t input_extent, Direction direction)
      : gather(GatherAxis::forward(window, input_extent)), tap_stride(1) {
    for (const Reach& reach : gather.reaches)
      result_weights.push_back(1 / static_cast<float>(reach.count));
    source_weights.assign(input_extent, 1);
    if (direction == Direction::forward) return;
    gather = GatherAxis::backward(window, input_extent);
    tap_stride = -window.stride;
    std::swap(source_weights, result_weights);
  }

  PoolAxis at(int64_t position, int64_t stride, int64_t taps_per_cell) const {
    const Reach& reach = gather.reaches[position];
    return {reach.count, stride, gather.tap_in_slot[reach.slot] * taps_per_cell,
            tap_stride * taps_per_cell, &source_weights[reach.source]};
  }

  GatherAxis gather;
  int64_t tap_stride;
  // One over the cells of each window, on the pooled side; 1 on the other.
  std::vector<float> source_weights;
  std::vector<float> result_weights;
};

struct PoolPixel {
  PoolCells cells;
  int64_t source_pixel;  // of the first cell
  int64_t result_pixel;
  float weight;
};

// Calls run(pixel, its place in the node's first output) for each pixel of that output.
template <typename Run>
void add_pooling_stage(NodeLowering& node, const Window& window, Direction direction, Run run) {
  const Shape& x = direction == Direction::forward ? node.in_shape(0) : node.out_shape(0);
  const Axis height(window.height, x[1], direction);
  const Axis width(window.width, x[2], direction);
  const Shape from = node.in_shape(0);
  const Shape to = node.out_shape(0);
  const Buffer* source = node.in(0);
  const Buffer* result = node.out(0);
  const int64_t row_cost = std::max(element_count(from), element_count(to)) / (to[0] * to[1]);

  node.add_range_stage(to[0] * to[1], row_cost, [=](Range range, const Task&) {
    for (int64_t row = range.first; row < range.end(); ++row) {
      const int64_t h = row % to[1];
      const int64_t source_row = row / to[1] * from[1] + height.gather.reaches[h].source;
      const PoolAxis rows = height.at(h, from[2] * source->pixel_stride, window.width.size);
      for (int64_t w = 0; w < to[2]; ++w) {
        const int64_t first = source_row * from[2] + width.gather.reaches[w].source;
        const PoolPixel pixel{
            {source->pixel(first), rows, width.at(w, source->pixel_stride, 1), to[3]},
            first,
            row * to[2] + w,
            height.result_weights[h] * width.result_weights[w]};
        run(pixel, result->pixel(pixel.result_pixel));
      }
    }
  });
}

void add_average_stage(NodeLowering& node, const Window& window, Direction direction) {
  add_pooling_stage(node, window, direction,
                    [kernels = node.kernels()](const PoolPixel& pixel, float* y) {
                      kernels->pool.weighted_sum(pixel.cells, pixel.weight, y);
                    });
}

}  // namespace

void lower(const op::MaxPool& op, NodeLowering& node) {
  const Kernels* kernels = node.kernels();
  const Buffer* taps = node.out(1);
  add_pooling_stage(node, op.window, Direction::forward, [=](const PoolPixel& pixel, float* y) {
    kernels->pool.maximum(pixel.cells, y,
                          taps->as<uint8_t>() + pixel.result_pixel * pixel.cells.channels);
  });
}

void lower(const op::MaxPoolGrad& op, NodeLowering& node) {
  const Kernels* kernels = node.kernels();
  const Buffer* taps = node.in(1);
  const int64_t channels = node.in_shape(0)[3];
  const int64_t row_stride = node.in_shape(0)[2] * channels;
  add_pooling_stage(node, op.window, Direction::backward, [=](const PoolPixel& pixel, float* dx) {
    kernels->pool.sum_chosen(pixel.cells, taps->as<uint8_t>() + pixel.source_pixel * channels,
                             row_stride, dx);
  });
}

void lower(const op::AveragePool& op, NodeLowering& node) {
  if (const Shape& x = node.in_shape(0); op.window.covers(x[1], x[2]))
    return add_axis_sum_stages(node, {x, node.out_shape(0)}, 1 / static_cast<float>(x[1] * x[2]));
  add_average_stage(node, op.window, Direction::forward);
}

void lower(const op::AveragePoolGrad& op, NodeLowering& node) {
  const Shape& x = op.input_shape;
  if (!op.window.covers(x[1], x[2])) return add_average_stage(node, op.window, Direction::backward);
  // Every pixel gets the same share.
  const Buffer* shares = node.scratch_like(node.in_shape(0));
  node.add_range_stage(element_count(node.in_shape(0)), 1,
                       [=, dy = Operand(node, 0), share = 1 / static_cast<float>(x[1] * x[2])](
                           Range range, const Task&) {
                         dy.copy(range, shares->floats() + range.first);
                         for (int64_t i = range.first; i < range.end(); ++i)
                           shares->floats()[i] *= share;
                       });
  add_copy_stage(node, {node.kernels(), shares, Strides::of(node.in_shape(0), x)}, element_count(x),
                 node.out(0));
}

}  // namespace enginebench::cpu

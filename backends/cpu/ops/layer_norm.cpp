#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"

namespace enginebench::cpu {

void lower(const op::LayerNorm& op, NodeLowering& node) {
  node.overwrite_input(0, Reading::in_step);
  const int64_t channels = node.in_shape(0).back();
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* beta = node.in(1);
  const Buffer* gamma = node.in(2);
  const Buffer* y = node.out(0);
  node.add_range_stage(pixel_count(node.in_shape(0)), channels, [=](Range rows, const Task&) {
    kernels->layer_norm.normalize(
        {x->pixel(rows.first), rows.count, channels, gamma->floats(), op.epsilon}, beta->floats(),
        y->pixel(rows.first));
  });
}

// Finding a row's moments again costs less than fetching the row.
void lower(const op::LayerNormGrad& op, NodeLowering& node) {
  constexpr int64_t kMostTerms = 256;
  if (!node.overwrite_input(0, Reading::in_step)) node.overwrite_input(1, Reading::in_step);
  const int64_t channels = node.in_shape(0).back();
  const int64_t rows = pixel_count(node.in_shape(0));
  const Blocks blocks{rows, std::min(kMostTerms, node.item_blocks(rows, channels).size)};
  const int64_t stride = round_up(2 * channels, kLineFloats);
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* x = node.in(1);
  const Buffer* gamma = node.in(2);
  const Buffer* dx = node.out(0);
  const Buffer* sums = node.scratch(blocks.count() * stride);
  node.add_stage(blocks.count(), Work::elements(2 * rows * channels), [=](const Task& task) {
    const auto [first, count] = blocks[task.index];
    kernels->layer_norm.gradients({x->pixel(first), count, channels, gamma->floats(), op.epsilon},
                                  dy->pixel(first), dx->pixel(first),
                                  sums->floats() + task.index * stride);
  });
  add_reduction_stage(node, sums, 0, stride, blocks.count(), 1);
  add_reduction_stage(node, sums, channels, stride, blocks.count(), 2);
}

}  // namespace enginebench::cpu

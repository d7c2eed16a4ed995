#include "backends/cpu/ops/conv.h"

#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/winograd_plan.h"

namespace enginebench::cpu {
namespace {

// docs/performance.md has the measurements behind these rules.

// The direct kernels read all weights for each few pixels, which is free while the L2 holds them.
bool has_few_weights(const ConvShape& shape) { return shape.weight_count() <= 65536; }

// Otherwise each thread needs enough pixels to pay for bringing them in.
bool has_many_pixels(const ConvShape& shape, int threads) {
  return pixel_count(shape.y) / threads >= 256;
}

bool suits_direct(const op::Conv& /*op*/, const ConvShape& shape, int /*threads*/) {
  return has_few_weights(shape);
}

bool suits_direct(const op::ConvGradInput& /*op*/, const ConvShape& shape, int threads) {
  return has_few_weights(shape) || has_many_pixels(shape, threads);
}

// With one tap and many channels, the direct kernel uses a small part of each line that it loads.
bool suits_direct(const op::ConvGradWeights& /*op*/, const ConvShape& shape, int threads) {
  if (shape.window.taps() == 1 && shape.inputs() >= 512) return false;
  return has_few_weights(shape) || has_many_pixels(shape, threads);
}

bool pays(const WinogradPlan& plan, const ConvShape& shape) {
  return plan.cost < TUNE("WP", 90) / 100.0 * static_cast<double>(pixel_count(shape.y)) *
                         static_cast<double>(shape.weight_count());
}

template <typename ConvOp>
void choose_and_lower(const ConvOp& op, ConvPass pass, const ConvShape& shape, NodeLowering& node) {
  const Target& target = node.target();
  const bool automatic = target.conv_kernels == ConvKernels::automatic;
  const auto plan = WinogradPlan::choose(shape, pass);
  if (plan && (automatic ? target.winograd && pays(*plan, shape)
                         : target.conv_kernels == ConvKernels::winograd)) {
    node.name_kernel(plan->name() + ":" + std::string(name_of(target.isa)));
    return lower_winograd(op, shape, *plan, node);
  }
  // oneDNN has no cap below SSE4.1.
  const bool try_onednn =
      automatic ? target.isa != Isa::generic && !suits_direct(op, shape, target.threads)
                : target.conv_kernels == ConvKernels::onednn;
  if (try_onednn && lower_onednn(op, shape, node, automatic)) return;
  node.name_kernel("direct:" + std::string(name_of(target.isa)));
  lower_direct(op, shape, node);
}

}  // namespace

void lower(const op::Conv& op, NodeLowering& node) {
  choose_and_lower(op, ConvPass::forward, {node.in_shape(0), node.out_shape(0), op.window}, node);
}

void lower(const op::ConvGradInput& op, NodeLowering& node) {
  choose_and_lower(op, ConvPass::input_gradient, {node.out_shape(0), node.in_shape(0), op.window},
                   node);
}

void lower(const op::ConvGradWeights& op, NodeLowering& node) {
  choose_and_lower(op, ConvPass::weight_gradient, {node.in_shape(0), node.in_shape(1), op.window},
                   node);
}

}  // namespace enginebench::cpu

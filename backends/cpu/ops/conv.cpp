#include "backends/cpu/ops/conv.h"

#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/winograd_plan.h"

namespace enginebench::cpu {
namespace {

// docs/performance.md has the measurements behind these rules.

bool pays(const WinogradPlan& plan, const ConvShape& shape) {
  return plan.cost <
         static_cast<double>(pixel_count(shape.y)) * static_cast<double>(shape.weight_count());
}

// Our kernels repack weights that may have changed, which takes some pixels for each thread to
// repay.
bool suits_onednn(ConvPass pass, const ConvShape& shape, const Target& target) {
  return can_cap_onednn(target.isa) && pass != ConvPass::weight_gradient &&
         shape.weight_count() > 65536 && pixel_count(shape.y) / target.threads < 32;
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
  const bool try_onednn = automatic ? !node.in(1)->is_constant && suits_onednn(pass, shape, target)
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

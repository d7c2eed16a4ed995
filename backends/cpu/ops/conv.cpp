#include "backends/cpu/ops/conv.h"

#include "backends/cpu/ops/lowerings.h"

namespace enginebench::cpu {
namespace {

// The direct kernels read all weights for each few pixels, so they need them in the L2 cache.
bool suits_direct_kernels(const ConvShape& shape) {
  constexpr int64_t kMostWeights = 65536;
  return shape.weight_count() <= kMostWeights;
}

template <typename ConvOp>
void choose_and_lower(const ConvOp& op, const ConvShape& shape, NodeLowering& node) {
  const Target& target = node.target();
  const bool automatic = target.conv_kernels == ConvKernels::automatic;
  // oneDNN has no cap below SSE4.1.
  const bool try_onednn = automatic ? target.isa != Isa::generic && !suits_direct_kernels(shape)
                                    : target.conv_kernels == ConvKernels::onednn;
  if (try_onednn && lower_onednn(op, shape, node, automatic)) return;
  node.name_kernel("direct:" + std::string(name_of(target.isa)));
  lower_direct(op, shape, node);
}

}  // namespace

void lower(const op::Conv& op, NodeLowering& node) {
  choose_and_lower(op, {node.in_shape(0), node.out_shape(0), op.window}, node);
}

void lower(const op::ConvGradInput& op, NodeLowering& node) {
  choose_and_lower(op, {node.out_shape(0), node.in_shape(0), op.window}, node);
}

void lower(const op::ConvGradWeights& op, NodeLowering& node) {
  choose_and_lower(op, {node.in_shape(0), node.in_shape(1), op.window}, node);
}

}  // namespace enginebench::cpu

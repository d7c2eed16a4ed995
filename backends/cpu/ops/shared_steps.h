#pragma once

#include "backends/cpu/ops/node_lowering.h"

// Steps that several operations are made of.
namespace enginebench::cpu {

// Calls run(kernels, first element, count, output there) over the node's output.
template <typename Run>
void add_elementwise_step(NodeLowering& node, Run run) {
  node.add_range_step(element_count(node.out_shape(0)), 1,
                      [run, kernels = node.kernels(), y = node.out(0)](Range range, const Task&) {
                        run(kernels->elementwise, range.first, range.count,
                            y->floats() + range.first);
                      });
}

// Drops out a range of a batch's elements.
struct DropoutPass {
  const Kernels* kernels;
  op::Dropout dropout;
  int64_t example_size;

  void operator()(const float* x, float* y, Range range, const StepInputs& step) const;
};

// The inputs that a GradEpilogue adds to its node.
struct GradOperands {
  GradOperands() = default;
  GradOperands(const op::GradEpilogue& then, const NodeLowering& node)
      : addend(then.add ? node.in(2) : nullptr),
        gate(then.gate ? node.in(node.input_count() - 1) : nullptr),
        gate_scale(then.gate.value_or(1)) {}

  // Null where there is none.
  const float* addend_at(int64_t offset) const {
    return addend != nullptr ? addend->floats() + offset : nullptr;
  }
  const float* gate_at(int64_t offset) const {
    return gate != nullptr ? gate->floats() + offset : nullptr;
  }

  const Buffer* addend = nullptr;
  const Buffer* gate = nullptr;
  float gate_scale = 1;
};

// These write the node's first output, which may be their input as well.
void add_dropout_step(NodeLowering& node, const op::Dropout& dropout, const Buffer* x);
void add_grad_epilogue_step(NodeLowering& node, const GradOperands& then);

// Adds up the sums of slices, `stride` floats apart, in a fixed order, into one of the node's
// outputs.
void add_reduction_step(NodeLowering& node, const Buffer* sums, int64_t offset, int64_t stride,
                        int64_t slices, size_t output);

// Copies `channels` values of each pixel, from and to the given channel.
void add_copy_step(NodeLowering& node, int64_t pixels, int64_t channels, const Buffer* from,
                   int64_t from_channel, const Buffer* to, int64_t to_channel);

}  // namespace enginebench::cpu

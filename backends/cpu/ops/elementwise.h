#pragma once

#include "backends/cpu/ops/node_lowering.h"

// Elementwise work that other operations end with.
namespace enginebench::cpu {

// Drops out a range of a batch's elements.
struct DropoutPass {
  const Kernels* kernels;
  op::Dropout dropout;
  int64_t example_size;

  void operator()(const float* x, float* y, Range range, const StepInputs& step) const;
};

// These write the node's first output, which may be their input as well.
void add_dropout_step(NodeLowering& node, const op::Dropout& dropout, const Buffer* x);
void add_relu_grad_step(NodeLowering& node, float scale, const Buffer* dy, const Buffer* y);

}  // namespace enginebench::cpu

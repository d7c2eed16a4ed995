#pragma once

#include <array>

#include "backends/cpu/ops/cache_hints.h"
#include "backends/cpu/ops/node_lowering.h"

namespace enginebench::cpu {

// Applies an optimizer to ranges of one variable.
class UpdatePass {
 public:
  // The variable is the node's input `variable`, and its slots follow it.
  UpdatePass(const NodeLowering& node, const Optimizer& optimizer, size_t variable);

  // `gradient` holds this range alone.
  void operator()(const float* gradient, Range range, const StepInputs& step,
                  float gradient_scale = 1) const;
  // What it reads of the variable and its slots.
  Lookahead::Stretches stretches(Range range) const;

  // For the whole variable. A scalar `factor` multiplies the gradient, and at 0 nothing changes.
  void add_stage(NodeLowering& node, const Buffer* gradient, int64_t count,
                 const Buffer* factor = nullptr) const;

 private:
  const Kernels* kernels_;
  Optimizer optimizer_;
  const Buffer* weights_;
  std::array<const Buffer*, 2> slots_ = {};
};

}  // namespace enginebench::cpu

#pragma once

#include <array>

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

 private:
  const Kernels* kernels_;
  Optimizer optimizer_;
  const Buffer* weights_;
  std::array<const Buffer*, 2> slots_ = {};
};

}  // namespace enginebench::cpu

#pragma once

#include "core/graph.h"

namespace enginebench {

// The variable that holds a dynamic loss scale.
inline constexpr const char* kLossScaleVariable = "optimizer.loss_scale";

// Appends the gradients of `loss` and an update of every parameter, with the optimizer's state as
// new variables. Returns the loss that the step minimises: `loss` plus the weight-decay term.
Value add_training_step(Graph& graph, Value loss, const Optimizer& optimizer,
                        const LossScaling& scaling = {});

}  // namespace enginebench

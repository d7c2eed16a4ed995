#pragma once

#include "core/graph.h"

namespace enginebench {

// Appends the gradients of `loss` and an update of every parameter, with the optimizer's state as
// new variables. Returns the loss that the step minimises: `loss` plus the weight-decay term.
Value add_training_step(Graph& graph, Value loss, const Optimizer& optimizer);

}  // namespace enginebench

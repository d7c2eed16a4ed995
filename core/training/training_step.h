#pragma once

#include <compare>

#include "core/graph/graph.h"

namespace enginebench {

// The variable that holds a dynamic loss scale.
inline constexpr const char* kLossScaleVariable = "optimizer.loss_scale";

// A step's place among the slices of a batch. Their gradients are summed, and the last one updates.
struct SlicePlace {
  bool is_first = true;
  bool is_last = true;
  auto operator<=>(const SlicePlace&) const = default;
};

// Appends the gradients of `loss` and an update of every parameter that is not frozen, with the
// optimizer's state as new variables. Returns the loss that the step minimises: `loss` plus the
// weight-decay term. Replicas that exchange gradients sum them, so their losses have to add up to
// the batch's.
Value add_training_step(Graph& graph, Value loss, const Optimizer& optimizer,
                        const LossScaling& scaling = {}, SlicePlace place = {},
                        const Replication& replication = {});

}  // namespace enginebench

#pragma once

#include <compare>

#include "core/training/training_step.h"
#include "models/recipe.h"

namespace enginebench {

enum class Mode {
  train,     // gives the loss, and updates the weights
  evaluate,  // gives the loss and the predictions
  predict,   // gives the predictions, and takes no targets
};

struct StepKind {
  Mode mode;
  int64_t batch;
  DType input_type = DType::f32;
  bool predictions_in_training = false;
  // For a slice of a training batch, or a replica's part of it: its loss is then its share of that
  // batch's.
  int64_t whole_batch = 0;
  SlicePlace place = {};
  bool counts = true;  // if not, its loss is zero: the replica has no example, but must exchange

  auto operator<=>(const StepKind&) const = default;
};

// One step of a model, before any pass. Its inputs are the model's, then a target for each output
// that is scored.
struct StepGraph {
  Graph graph;
  std::optional<int> loss_output;
  // Probabilities, for an output that classifies or is binary. Classes come last, as in `rows_of`.
  std::vector<int> prediction_outputs;
};

StepGraph build_step(const ModelSpec& spec, const StepKind& kind,
                     const Replication& replication = {});

// Whether a batch has the gradient of its slices, which batch norm prevents.
bool can_be_sliced(const ModelSpec& spec);

}  // namespace enginebench

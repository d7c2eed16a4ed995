#pragma once

#include <compare>

#include "models/model.h"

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

  auto operator<=>(const StepKind&) const = default;
};

// One step of a model. Its inputs are the examples, then a target for each head.
struct StepGraph {
  Graph graph;
  std::optional<int> loss_output;
  std::vector<int> prediction_outputs;  // probabilities, for a head that classifies
};

StepGraph build_step(const Model& model, const StepKind& kind);

}  // namespace enginebench

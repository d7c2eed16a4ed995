#pragma once

#include "runtime/training/model_fitting.h"

// What an imported model is to learn. An ONNX file has no loss, so that is told from its first
// output and the labels.
namespace enginebench {

struct Task {
  Objective objective = Objective::none();  // of the first output
  bool scores_every_output = false;
  std::optional<HeadChange> head = {};
};

// Without `may_change_head`, only --num_classes gives it a new one.
Task task_for_labels(const ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                     StartingWeights weights, bool may_change_head);
// Unless it `guesses`, a loss that nothing shows stays unknown.
Task task_without_labels(const ModelSpec& spec, const ModelChoice& choice, bool guesses);

// With a new last layer of that many units, or one more layer for a model that ends in none.
Task task_with_classes(const ModelSpec& spec, int64_t units, op::LossKind loss);

void take_up(const Task& task, ModelSpec& spec);

}  // namespace enginebench

#pragma once

#include "runtime/training/checkpoint.h"

namespace enginebench {

// Which model a user has asked for. If they name none, it is the checkpoint's, or else mnist_mlp.
struct ModelChoice {
  std::optional<std::string> name = {};  // in the zoo
  ZooOptions options = {};
  std::optional<ModelSpec> own = {};  // from the library, instead of all else
};

// How much of a checkpoint a run takes over. Each includes those before it.
enum class CheckpointUse {
  starting_point,  // the model, its preprocessing, and classes that the data may replace
  inference,       // the dropout rate
  benchmark,       // the batch size
  training,        // the whole recipe
};

// `checkpoint` may be null.
ModelSpec choose_model(const ModelChoice& choice, const Checkpoint* checkpoint, CheckpointUse use);

// The default recipe for that model, with the losses, preprocessing and classes of `spec`'s own.
Recipe default_recipe(const ModelSpec& spec);

}  // namespace enginebench
